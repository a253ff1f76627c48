"""`peek` and `answer`: reading an agent's terminal, and choosing an option of the prompt that is open in it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from console.actions import recall, resume
from console.actions.context import ActionContext
from console.actions.keyboard import Keyboard, client_in_a_terminal, pane_of, place_of, wait_for
from console.actions.plans import last_words
from console.model.action import Answer, Outcome, Peek, PeekWhole, Recall, Result
from console.model.base import Refusal
from console.model.prompt import Option, Prompt, View
from console.model.report import TurnState
from console.model.session import Activity, Client
from console.model.text import masked, safe_line
from console.model.times import iso
from console.sources.claude.screen import Screen, squeezed

_EVENTS_SHOWN = 20
_ANSWER_WAIT = 10
_REDRAW_WAIT = 6


def _open_prompt(client: Client | None, screen: Screen) -> Prompt | None:
    """Masked. Its identity has when the client began to wait, and not where the cursor is."""
    if client is None or client.activity is not Activity.WAITING or screen.box:
        return None
    prompt = screen.prompt
    facts = f"{client.pid} {client.activity_at} {squeezed(prompt.text).replace('❯', '')}"
    options = tuple(replace(option, label=masked(option.label)) for option in prompt.options)
    return Prompt(masked(prompt.text), options, prompt.cut, hashlib.sha256(facts.encode()).hexdigest()[:16])


def peek(context: ActionContext, request: Peek) -> Outcome:
    report = context.report
    try:
        starting = resume.starting_pid(context) if report.turn is TurnState.GONE else None
        pane = context.host.panes.find(starting) if starting else pane_of(context, client_in_a_terminal(report))
        screen = Screen(context.host.panes.screen(pane))
    except Refusal as error:
        if request.pane_only:
            raise
        view = View(_last_turns(context), why_no_pane=str(error), last_words=last_words(report))
        return Outcome(f"its last turns, as {error}", view=view)
    view = View(masked(screen.text), pane.id, prompt=_open_prompt(report.client, screen), last_words=last_words(report))
    return Outcome(place_of(report.client, pane), view=view)


@contextmanager
def _whole_prompt_showing(context: ActionContext, keyboard: Keyboard) -> Iterator[None]:
    """The client draws only the end of a long prompt, and the rest is nowhere else."""

    def redrawn() -> bool:
        prompt = keyboard.look().prompt
        return bool(prompt.options) and not prompt.cut

    with context.host.panes.heightened(keyboard.pane):
        wait_for(context, redrawn, _REDRAW_WAIT)
        yield


def peek_whole(context: ActionContext, _: PeekWhole) -> Outcome:
    outcome = peek(context, Peek())
    if not (outcome.view and outcome.view.prompt and outcome.view.prompt.cut):
        return outcome
    try:
        with _whole_prompt_showing(context, Keyboard(context)):
            return peek(context._replace(report=context.look_again()), Peek())
    except Refusal as error:
        return replace(outcome, message=f"{outcome.message}; {error}")


def _last_turns(context: ActionContext) -> str:
    history = recall.recall(context, Recall()).history
    rows = [f"{iso(event.at)}  {event.text}" for event in (history.timeline[-_EVENTS_SHOWN:] if history else ())]
    if words := last_words(context.report):
        rows += ["", f"Its last words: {words}"]
    return masked("\n".join(rows))


def _shows(prompt: Prompt, text: str) -> bool:
    """The client may have broken a row anywhere, but a space that is missing or added makes another command."""
    words = (r"(?:\n[ │]*)?".join(map(re.escape, word)) for word in text.split())
    return bool(re.search(r"(?:\s*\n[ │]*|\s+)".join(words), prompt.text))


def _option_to_choose(keyboard: Keyboard, request: Answer) -> tuple[Prompt, Option]:
    screen = keyboard.look()
    if keyboard.client.activity is Activity.WAITING and screen.box:
        raise Refusal("text in its input box has the keys, and not the prompt; attach and clear it")
    if (prompt := _open_prompt(keyboard.client, screen)) is None:
        raise Refusal("no prompt is open")
    if request.identity and request.identity != prompt.identity:
        raise Refusal("the prompt has changed since it was shown; read it again")
    if not _shows(prompt, request.showing):
        raise Refusal(f"the open prompt does not show “{masked(safe_line(request.showing))}”; peek at it")
    if not prompt.options or screen.has_text_cursor:
        raise Refusal("this prompt cannot be answered by a number; attach and answer it")
    if not 1 <= request.number <= min(len(prompt.options), 9):
        raise Refusal(f"the prompt has options 1 to {min(len(prompt.options), 9)}")
    option = prompt.options[request.number - 1]
    if option.needs_typing:
        raise Refusal("that option opens a text field; attach and type in it")
    if prompt.cut and not option.declines:
        raise Refusal("the prompt is too long for its pane; read it with peek --whole, and pass its --id, or attach")
    return prompt, option


def answer(context: ActionContext, request: Answer) -> Outcome:
    with ExitStack() as stack:
        try:
            if not (request.showing.strip() or request.identity):
                raise Refusal("say what the prompt must show")
            keyboard = Keyboard(context)
            shown = _open_prompt(keyboard.client, keyboard.look())
            if shown and shown.cut and request.identity not in ("", shown.identity):  # the person read it whole
                stack.enter_context(_whole_prompt_showing(context, keyboard))
            prompt, option = _option_to_choose(keyboard, request)
        except Refusal as error:
            raise Refusal(f"nothing was sent: {error}") from None
        return _choose(context, keyboard, prompt, option)


def _choose(context: ActionContext, keyboard: Keyboard, prompt: Prompt, option: Option) -> Outcome:
    keyboard.choose(option.number)

    def still_open() -> Prompt | None:
        return _open_prompt(context.look_again().client, Screen(context.host.panes.screen(keyboard.pane)))

    def moved_on() -> bool:
        now = still_open()
        return now is None or now.identity != prompt.identity

    chosen = f"{option.number}, “{safe_line(option.label, 200)}”{' (a lasting right)' if option.lasting else ''}"
    if not wait_for(context, moved_on, _ANSWER_WAIT):
        return Outcome(f"we pressed {chosen}, but the prompt is still open; attach and look", Result.UNKNOWN)
    asked = safe_line(prompt.text.replace("╌", "").partition("❯")[0], 200)
    return Outcome(f"answered {chosen}, to: {asked}")
