"""`peek` and `answer`: seeing what an agent shows, and answering the prompt that it waits at."""

from msgspec.structs import replace

from console.actions import recall
from console.actions.channels.channel import reachable_client
from console.actions.channels.hooks import prompts as hook
from console.actions.channels.terminal import prompts as terminal
from console.actions.context import ActionContext
from console.actions.plans import last_words
from console.actions.waiting import wait_for
from console.model.action import Answer, Outcome, Peek, PeekWhole, Recall
from console.model.base import Refusal
from console.model.prompt import Prompt, View
from console.model.session import Activity
from console.model.times import iso
from console.sources.claude.permission.held import held_for
from console.sources.claude.reach import runs_our_hooks

_EVENTS_SHOWN = 20
_HOOK_STARTS_WITHIN = 2  # seconds after the client says that it waits


def _once_its_hook_has_started(context: ActionContext) -> ActionContext:
    client = context.status.client
    if context.seen.prompt or client is None or client.activity is not Activity.WAITING:
        return context
    left = client.activity_at + _HOOK_STARTS_WITHIN - context.host.now()
    if wait_for(context, lambda: held_for(client), min(left, _HOOK_STARTS_WITHIN)):
        return context._replace(status=context.look_again())
    return context


def _prompt_as_data(context: ActionContext) -> Prompt | None:
    prompt = context.seen.prompt
    return prompt if prompt and prompt.tool else None


def peek(context: ActionContext, request: Peek) -> Outcome:
    if not request.pane_only:
        context = _once_its_hook_has_started(context)
    try:
        outcome = terminal.see(context)
    except Refusal as error:
        if request.pane_only:
            raise
        return peek_without_a_pane(context, str(error))
    prompt = _prompt_as_data(context)
    if prompt and outcome.view:
        return replace(outcome, view=replace(outcome.view, prompt=prompt))
    return outcome


def peek_without_a_pane(context: ActionContext, why: str) -> Outcome:
    prompt = _prompt_as_data(context)
    view = View(_last_turns(context), why_no_pane=why, prompt=prompt, last_words=last_words(context.status))
    return Outcome(f"its last turns, as {why}", view=view)


def peek_whole(context: ActionContext, _: PeekWhole) -> Outcome:
    context = _once_its_hook_has_started(context)
    if _prompt_as_data(context):  # it is whole already, so nothing is attached to or resized
        return peek(context._replace(viewer=None), Peek())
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
    """Through the hook that holds the prompt. Keys are for one that no hook holds, or that was read in the pane."""
    context = _once_its_hook_has_started(context)
    client = reachable_client(context.status)
    if client.activity is not Activity.WAITING:
        raise Refusal("nothing was sent: no prompt is open")
    held = held_for(client)
    for each in held:
        if request.identity in ("", each.greeting.id):
            return hook.answer(context, client, each, request)
    is_for_keys = len(request.numbers) == 1 and not request.text
    has_pane = terminal.can_see(context)
    if has_pane and is_for_keys:
        return terminal.answer(context, request)
    if held:
        raise Refusal("nothing was sent: the prompt has changed since it was shown; read it again")
    instead = "choose one option" if has_pane else "answer it in its own terminal"
    remark = "" if runs_our_hooks(client, "PermissionRequest") else "; see `loop hook --install`"
    raise Refusal(f"nothing was sent: no hook of ours holds this prompt, so {instead}{remark}")
