"""Reading an agent's terminal, and choosing an option of the prompt that is open in it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from console.actions.channels.channel import reachable_client
from console.actions.channels.terminal.keyboard import Keyboard, pane_of, place_of
from console.actions.channels.terminal.showing import shows, why_not_enough
from console.actions.context import ActionContext
from console.actions.last_start import starting_pid
from console.actions.plans import last_words
from console.actions.waiting import wait_for
from console.host.panes import Pane
from console.model.action import Answer, Outcome, Result
from console.model.base import Refusal
from console.model.prompt import Option, Prompt, View
from console.model.session import Activity, Client
from console.model.status import TurnState
from console.model.text import masked, safe_line
from console.sources.claude.screen.asking import identified
from console.sources.claude.screen.pane import Screen

_ANSWER_WAIT = 10
_REDRAW_WAIT = 6


def _open_prompt(client: Client | None, screen: Screen) -> Prompt | None:
    if client is None or client.activity is not Activity.WAITING or screen.box:
        return None
    return identified(screen.prompt, client)


def _pane_to_read(context: ActionContext) -> Pane:
    """A client that is being resumed has a pane before it is in the registry."""
    if context.status.turn is TurnState.GONE and (starting := starting_pid(context)):
        return context.host.panes.find(starting)
    return pane_of(context, reachable_client(context.status))


def can_see(context: ActionContext) -> bool:
    try:
        _pane_to_read(context)
    except Refusal:
        return False
    return True


def see(context: ActionContext) -> Outcome:
    """Its screen, with any prompt that is open on it."""
    status = context.status
    pane = _pane_to_read(context)
    screen = Screen(context.host.panes.screen(pane))
    view = View(screen.text, pane.id, prompt=_open_prompt(status.client, screen), last_words=last_words(status))
    return Outcome(place_of(status.client, pane), view=view)


@contextmanager
def _whole_prompt_showing(context: ActionContext, keyboard: Keyboard) -> Iterator[None]:
    """The client draws only the end of a long prompt, and the rest is nowhere else."""

    def redrawn() -> bool:
        prompt = keyboard.look().prompt
        return bool(prompt.options) and not prompt.cut

    with context.host.panes.heightened(keyboard.pane):
        wait_for(context, redrawn, _REDRAW_WAIT)
        yield


def see_whole(context: ActionContext) -> Outcome:
    """As `see`, with the window made tall for a moment."""
    with _whole_prompt_showing(context, Keyboard(context)):
        return see(context._replace(status=context.look_again()))


def _checked_prompt(keyboard: Keyboard, request: Answer) -> Prompt:
    """The open prompt, if it is the one that the request speaks of."""
    screen = keyboard.look()
    if keyboard.client.activity is Activity.WAITING and screen.box:
        raise Refusal("text in its input box has the keys, and not the prompt; attach and clear it")
    prompt = _open_prompt(keyboard.client, screen)
    if prompt is None:
        raise Refusal("no prompt is open")
    if request.identity and request.identity != prompt.identity:
        raise Refusal("the prompt has changed since it was shown; read it again")
    as_peek_shows_it = masked(prompt.text)
    if not (shows(prompt.text, request.showing) or shows(as_peek_shows_it, request.showing)):
        raise Refusal(f"the open prompt does not show “{safe_line(request.showing)}”; peek at it")
    if not prompt.options or screen.has_text_cursor:
        raise Refusal("this prompt cannot be answered by a number; attach and answer it")
    return prompt


def _checked_option(prompt: Prompt, number: int) -> Option:
    last = min(len(prompt.options), 9)
    if not 1 <= number <= last:
        raise Refusal(f"the prompt has options 1 to {last}")
    option = prompt.options[number - 1]
    if option.needs_typing:
        raise Refusal("that option opens a text field; attach and type in it")
    if prompt.cut and not option.declines:
        raise Refusal("the prompt is too long for its pane; read it with peek --whole, and pass its --id, or attach")
    return option


def _why_a_person_must_confirm(context: ActionContext, prompt: Prompt, option: Option, request: Answer) -> str:
    """Empty if the request says enough by itself."""
    if not (option.declines or request.identity):
        transcript = context.seen.session.path if context.seen.session else ""
        if why := why_not_enough(prompt, request.showing, transcript):
            return f"{why}; read the prompt with peek, and pass its --id"
    if option.lasting and not request.may_last:
        return f"option {option.number} grants a lasting right; pass --yes if you mean that"
    return ""


def answer(context: ActionContext, request: Answer) -> Outcome:
    with ExitStack() as stack:
        try:
            if not (request.showing.strip() or request.identity):
                raise Refusal("say what the prompt must show")
            keyboard = Keyboard(context)
            shown = _open_prompt(keyboard.client, keyboard.look())
            if shown and shown.cut and request.identity not in ("", shown.identity):  # the person read it whole
                stack.enter_context(_whole_prompt_showing(context, keyboard))
            prompt = _checked_prompt(keyboard, request)
            option = _checked_option(prompt, request.number)
            if why := _why_a_person_must_confirm(context, prompt, option, request):
                return Outcome(f"nothing was sent: {why}", Result.REFUSED, to_confirm=prompt)
            _checked_prompt(keyboard, replace(request, identity=prompt.identity))  # reading transcripts took time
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

    chosen = f"{option.number}, “{safe_line(option.label, 200)}”"
    if option.lasting:
        chosen += " (a lasting right)"
    if not wait_for(context, moved_on, _ANSWER_WAIT):
        return Outcome(f"we pressed {chosen}, but the prompt is still open; attach and look", Result.UNKNOWN)
    text = masked(prompt.text)  # while its rows still show where a long key was broken
    asked = safe_line(text.replace("╌", "").partition("❯")[0], 200)
    return Outcome(f"answered {chosen}, to: {asked}")
