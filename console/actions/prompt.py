"""`peek` and `answer`: seeing what an agent shows, and answering the prompt that it waits at."""

from msgspec.structs import replace

from console.actions import recall
from console.actions.channels.terminal import prompts as terminal
from console.actions.context import ActionContext
from console.actions.plans import last_words
from console.model.action import Answer, Outcome, Peek, PeekWhole, Recall
from console.model.base import Refusal
from console.model.prompt import View
from console.model.times import iso

_EVENTS_SHOWN = 20


def peek(context: ActionContext, request: Peek) -> Outcome:
    try:
        return terminal.see(context)
    except Refusal as error:
        if request.pane_only:
            raise
        view = View(_last_turns(context), why_no_pane=str(error), last_words=last_words(context.status))
        return Outcome(f"its last turns, as {error}", view=view)


def peek_whole(context: ActionContext, _: PeekWhole) -> Outcome:
    outcome = peek(context, Peek())
    if not (outcome.view and outcome.view.prompt and outcome.view.prompt.cut):
        return outcome
    try:
        return terminal.see_whole(context)
    except Refusal as error:
        return replace(outcome, message=f"{outcome.message}; {error}")


def _last_turns(context: ActionContext) -> str:
    history = recall.recall(context, Recall()).history
    rows = [f"{iso(event.at)}  {event.text}" for event in (history.timeline[-_EVENTS_SHOWN:] if history else ())]
    if words := last_words(context.status):
        rows += ["", f"Its last words: {words}"]
    return "\n".join(rows)


def answer(context: ActionContext, request: Answer) -> Outcome:
    return terminal.answer(context, request)
