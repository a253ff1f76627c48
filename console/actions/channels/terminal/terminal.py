"""The terminal as a channel: a message is typed at the client's prompt, and an interrupt is its Esc key."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from console.actions.channels.channel import (
    AT_A_PROMPT,
    Message,
    Route,
    Sent,
    StillWanted,
    before_typing,
    reachable_client,
)
from console.actions.channels.terminal.keyboard import Keyboard, place_of
from console.actions.channels.terminal.spelling import as_message
from console.actions.context import ActionContext
from console.actions.plans import last_turn, turn_began
from console.actions.waiting import wait_for
from console.model.base import Refusal
from console.model.session import Activity
from console.model.status import AgentStatus, TurnState
from console.sources.claude.screen.pane import squeezed

_TURN_END_WAIT = 20
_RETURN_WAIT = 1.5  # for an interrupted prompt to come back to the box


def _went_unanswered(status: AgentStatus) -> bool:
    turn = last_turn(status)
    return turn is not None and not turn.replied and turn.ending is None


def _spelled(message: Message) -> str:
    text = as_message(message.text)
    return f"{message.command} {text}" if message.command else text


class Terminal:
    """A Messenger and an Interrupter."""

    def __init__(self, context: ActionContext) -> None:
        self._context = context

    @cached_property
    def _keyboard(self) -> Keyboard:
        return Keyboard(self._context)

    def place(self, check: Callable[[], object]) -> str:
        """A plan attaches to nothing, so a background client is checked only later."""
        client = reachable_client(self._context.status)
        if client.background and self._context.viewer is None:
            if client.activity is Activity.WAITING:
                raise Refusal(AT_A_PROMPT)
            return f"background job {client.job_id}, through claude attach"
        check()
        return place_of(client, self._keyboard.pane)

    def route(self, message: Message) -> Route:
        text = _spelled(message)
        if not text:
            raise Refusal("the message is empty")
        notes: list[str] = []

        def check() -> None:
            if self._leftover(message):
                notes.append("First, the wake prompt that Esc put back in its box is erased.")
            self._keyboard.check_room_for(text)
            if not message.is_wake:
                self._keyboard.check_enter_is_safe()

        place = self.place(check)
        manner = "at its idle prompt" if message.is_wake else "at its prompt as your own message"
        return Route(text, f"typed {manner}, in {place}", tuple(notes))

    def send(self, message: Message, still_wanted: StillWanted) -> Sent:
        with before_typing():
            if leftover := self._leftover(message):
                self._keyboard.erase(leftover)
        keyboard = self._keyboard
        keyboard.send(_spelled(message), still_wanted)
        return Sent(keyboard.status, place_of(keyboard.client, keyboard.pane), self._context.host.now())

    def holds_leftover(self, message: Message) -> bool:
        """Whether its box holds the loop's own prompt, which would later pass for a person's draft."""
        if not _went_unanswered(self._context.status) or reachable_client(self._context.status).background:
            return False
        try:
            return bool(self._leftover(message))
        except Refusal:
            return False

    def _leftover(self, message: Message) -> str:
        """Esc before any reply puts the prompt back in the box. Any other text there is refused, as a draft."""
        box = self._keyboard.box()
        if box.empty:
            return ""
        if _went_unanswered(self._keyboard.status) and not box.scrolled:
            for known in (*message.replaces, *map(as_message, message.replaces)):
                if squeezed(box.text) == squeezed(known):
                    return known
        raise Refusal("someone has half-typed text at its prompt")

    def look(self) -> AgentStatus:
        self._keyboard.check_empty()
        return self._keyboard.status

    @property
    def shows_work(self) -> bool:
        return self._keyboard.screen.is_running_something

    def interrupt(self, still_wanted: StillWanted) -> bool:
        """It leaves the box as empty as it was."""
        keyboard = self._keyboard
        shown_before = squeezed(keyboard.look().text)
        keyboard.escape(still_wanted)
        before = keyboard.status

        def has_ended() -> bool:
            status = self._context.look_again()
            return status.turn is not TurnState.WORKING or turn_began(status) != turn_began(before)

        if not wait_for(self._context, has_ended, _TURN_END_WAIT):
            return False
        turn = last_turn(before)
        if before.turn is TurnState.WORKING and turn and not turn.replied:
            with suppress(Refusal):  # Esc before any reply puts the prompt back in the box
                returned = wait_for(self._context, lambda: keyboard.box().text, _RETURN_WAIT)
                if returned and f"❯{squeezed(returned)}" in shown_before:
                    keyboard.erase(returned)
        return True
