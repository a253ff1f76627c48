"""Every key that we send to a client goes through here, and each comes straight after a fresh look."""

import re
import time
import unicodedata
from contextlib import ExitStack

from console.actions.channels.channel import AT_A_PROMPT, StillWanted, reachable_client, same_client
from console.actions.context import ActionContext
from console.actions.waiting import wait_for
from console.host.panes import ControlKey, Pane
from console.model.base import Refusal
from console.model.session import Activity, Client
from console.model.status import AgentStatus
from console.model.verdict import Cause
from console.sources.claude.screen.pane import Box, Screen, squeezed

_BEFORE_ENTER = 0.6  # sooner, and the client takes Enter as part of a paste
# The oldest client seen to keep Enter in its box when a prompt opens over typed text, and to say when its box scrolls.
_NEWER_CLIENT = (2, 1, 358)
_DRAW_WAIT = 6
_REDRAW = 0.5  # until then, a pane that was resized may show what was drawn before
_SHORT_PANE = 12  # with fewer rows, a box that grows pushes its own foot out of the pane
# Tried in turn until the box changes. In vim's normal mode the last letter is under the cursor, which takes C-k.
_ERASING: tuple[ControlKey, ...] = ("C-u", "C-k", "C-u", "C-u", "C-u")
_FIRST_PIECE = 12  # short, so that it shows whole in the narrowest box
# The client folds a long paste, or one of several lines, into an attachment that we could not check.
_PIECE = re.compile(r"\n[^\n]{0,300}|[^\n]{1,300}")
_INSIDE_AN_IMAGES_NAME = re.compile(r"(?<=\.)(?=png|jpe?g|gif|webp)", re.IGNORECASE)  # pasted whole, it is attached
_ATTACHMENT = re.compile(r"\[[A-Za-z]+#\d+[^\]]*\]")


def pane_of(context: ActionContext, client: Client) -> Pane:
    if not client.background:
        return context.host.panes.find(client.pid)
    if context.viewer is None:
        raise Refusal("its client runs in the background, and has no pane; attach opens it")
    return context.viewer()


def place_of(client: Client | None, pane: Pane) -> str:
    return f"background job {client.job_id}" if client and client.background else f"tmux pane {pane.id}"


class Keyboard:
    """The keys of one client, in one session and one pane. Each method raises Refusal rather than guess."""

    def __init__(self, context: ActionContext, status: AgentStatus | None = None) -> None:
        self._context = context
        self._panes = context.host.panes
        self.status = status or context.status
        self.client = reachable_client(self.status)
        self.pane = pane_of(context, self.client)
        self.screen = Screen("")  # as of the last look, like `report` and `client`

    @property
    def _is_older(self) -> bool:
        return tuple(int(number) for number in re.findall(r"\d{1,9}", self.client.version)) < _NEWER_CLIENT

    def look(self) -> Screen:
        """The screen comes last, so that as little as possible can happen between it and a key."""
        self.status = self._context.look_again()
        client = same_client(self.status, self.client)
        self.client = client
        pane = pane_of(self._context, client)
        if pane.trouble:
            raise Refusal(f"its pane {pane.trouble}")
        if pane.id != self.pane.id or pane.socket != self.pane.socket:
            raise Refusal("its pane has just changed")
        self.screen = Screen(self._panes.screen(pane))
        return self.screen

    def box(self) -> Box:
        screen = self.look()
        if self.client.activity is Activity.WAITING:
            raise Refusal(AT_A_PROMPT)
        if (box := screen.box) is None:
            raise Refusal("its pane does not show the session's own prompt; peek or attach to see what it shows")
        return box

    def check_empty(self) -> None:
        if not self.box().empty:
            raise Refusal("someone has half-typed text at its prompt")

    def check_enter_is_safe(self) -> None:
        """A busy client can open a prompt after our last look, and an older one would take Enter as a yes.

        A subagent that has long been silent keeps it busy too, and must not stand in the way of a revive.
        """
        may_ask = self.client.activity is Activity.BUSY and self.status.verdict.cause is not Cause.NO_PROGRESS
        if may_ask and self._is_older:
            raise Refusal("it is busy, and this client could take our Enter as a yes to a new prompt; wait, or attach")

    def _has_room_for(self, text: str) -> bool:
        """Whether we could still read the box with this text in it."""
        screen = self.look()
        if self.pane.height < _SHORT_PANE:
            return screen.rows_for(text) <= min(1 + screen.rows_below_box, 2)
        return not self._is_older or screen.rows_for(text) <= max(self.pane.height // 2 - 5, 3)

    def check_room_for(self, text: str) -> None:
        if self.pane.shares_window and not self._has_room_for(text):
            raise Refusal("its pane is too short for the text; make it taller, or give it a window of its own")

    def send(self, text: str, still_wanted: StillWanted) -> None:
        """Enter is pressed only on exactly this text. `still_wanted` raises Refusal to stop short of it."""
        with ExitStack() as stack:
            try:
                self.check_empty()
                self.check_room_for(text)
                if not self._has_room_for(text):
                    stack.enter_context(self._panes.heightened(self.pane))
                    time.sleep(_REDRAW)
                    wait_for(self._context, lambda: self.look().box, _DRAW_WAIT)
            except Refusal as error:
                raise Refusal(f"nothing was typed: {error}") from None
            self._type_and_enter(text, still_wanted)

    def _type_and_enter(self, text: str, still_wanted: StillWanted) -> None:
        typed = ""
        try:
            self.check_empty()
            self.check_enter_is_safe()
            for piece in _pieces(text):
                self._panes.paste(self.pane, piece)
                typed += piece
                self._wait_until_shown(typed)
            time.sleep(_BEFORE_ENTER)
            if not _holds(self.box(), text):
                raise Refusal("someone else is typing")
            self.check_enter_is_safe()
            still_wanted(self.status)
        except Refusal as error:
            if not typed:
                raise Refusal(f"nothing was typed: {error}") from None
            left = "" if self.erase(typed) else "; what we typed may still be in its box"
            raise Refusal(f"nothing was sent: {error}{left}") from None
        self._panes.press(self.pane, "\r")

    def _wait_until_shown(self, typed: str) -> None:
        if not wait_for(self._context, lambda: _holds(self.box(), typed), _DRAW_WAIT):
            raise Refusal("its box does not show exactly what we typed")

    def erase(self, text: str) -> bool:
        """Empties the box, a row at a time, for as long as it holds nothing but a part of this text.

        True only if the box was then seen empty.
        """
        try:
            wait_for(self._context, self._shows_a_draft, 1)
            fruitless = 0
            while box := wait_for(self._context, lambda: self.look().box, 1):
                if box.empty:
                    return True
                if fruitless == len(_ERASING) or not _is_part_of(box, text):
                    return False
                fruitless = 0 if self._changes(box, _ERASING[fruitless]) else fruitless + 1
        except Refusal:
            return False
        return False

    def _shows_a_draft(self) -> bool:
        box = self.look().box
        return box is not None and not box.empty

    def _changes(self, box: Box, key: ControlKey) -> bool:
        self._panes.press_control(self.pane, key)
        return wait_for(self._context, lambda: self.look().box != box, 1)

    def escape(self, still_wanted: StillWanted) -> None:
        """One Esc for the client itself. In vim's insert mode it takes another before it, to leave that mode."""
        if self.look().in_vim_insert_mode:
            self.check_empty()
            self._panes.press_control(self.pane, "Escape")
            if not wait_for(self._context, lambda: not self.look().in_vim_insert_mode, _DRAW_WAIT):
                raise Refusal("its box did not leave vim's insert mode")
            time.sleep(1)  # two in quick succession open the client's rewind menu
        self.check_empty()
        still_wanted(self.status)
        self._panes.press_control(self.pane, "Escape")

    def choose(self, number: int) -> None:
        """The caller has just looked."""
        self._panes.press(self.pane, str(number))


def _pieces(text: str) -> list[str]:
    parts = (*_INSIDE_AN_IMAGES_NAME.split(text[:_FIRST_PIECE]), *_INSIDE_AN_IMAGES_NAME.split(text[_FIRST_PIECE:]))
    return [piece for part in parts for piece in _PIECE.findall(part)]


def _visible(text: str) -> str:
    """The client and tmux may each leave out a character that has no width."""
    letters = unicodedata.normalize("NFC", squeezed(text))
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))


def _holds(box: Box, text: str) -> bool:
    if box.scrolled:
        return bool(box.text) and _visible(text).endswith(_visible(box.text))
    return _visible(box.text) == _visible(text)


def _is_part_of(box: Box, text: str) -> bool:
    """The client may have made an attachment of some of it."""
    return all(part in _visible(text) for part in _ATTACHMENT.split(_visible(box.text)))
