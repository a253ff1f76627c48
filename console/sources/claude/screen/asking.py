"""What a waiting client asks, where our hook does not hold the request. It is read from the pane."""

import os
import re
from concurrent.futures import Future, wait
from typing import NamedTuple

from msgspec.structs import replace

from console.host import background
from console.host.panes import Panes
from console.model.base import Refusal
from console.model.encoding import sha256
from console.model.prompt import Prompt
from console.model.session import Client
from console.model.text import excerpt, masked
from console.sources.claude.screen.dialog import QUESTION_TITLE, Dialog, dialog_of, joined
from console.sources.claude.sessions.paths import file_info

PATIENCE = 1.0  # a look does not wait longer on a slow tmux
TRIES = 15  # the registry can say `waiting` before the dialog is drawn, and on a busy host long before


def summary(prompt: Prompt) -> str:
    """What it asks, in a line: `Bash git push origin main`."""
    prompt = replace(prompt, text=masked(prompt.text))  # while its rows still show where a long key was broken
    dialog = dialog_of(prompt)
    if prompt.cut:  # its title is gone, and what shows may be the contents of a file
        question = dialog.question if "\n╌╌╌" in prompt.text else dialog.question[-1:]
        return excerpt(_deed(joined(question)))
    if dialog.body:
        return excerpt(f"{_call(dialog)} ({dialog.whose})" if dialog.whose else _call(dialog))
    if QUESTION_TITLE.match(prompt.text):
        return excerpt(joined([*dialog.subtitle, *dialog.question]))
    return excerpt(joined([dialog.title, dialog.whose, *dialog.subtitle, *dialog.question]))


def _deed(question: str) -> str:
    """`Create a.md`, from `Do you want to create a.md?`. Empty if it names none, so that the transcript may."""
    if not (match := re.search(r"Do you want to (.+)\?", question)):
        return question
    return "" if match[1] == "proceed" else match[1][0].upper() + match[1][1:]


def _call(dialog: Dialog) -> str:
    if dialog.is_file_change:
        return f"{dialog.title} {joined(dialog.subtitle)}"  # its name, and not what is to be written in it
    if dialog.only_argument and not (dialog.is_command or dialog.subtitle):
        tool = joined(dialog.body).partition("(")[0]
        return f"{tool} {dialog.only_argument}"
    return f"{dialog.title.removesuffix(' command')} {joined(dialog.body)}"


def identified(prompt: Prompt, client: Client) -> Prompt:
    """Its identity has when the client began to wait, and not where the cursor is."""
    facts = f"{client.pid} {client.activity_at} {''.join(prompt.text.split()).replace('❯', '')}"
    return replace(prompt, identity=sha256(facts.encode())[:16], summary=summary(prompt))


class _Reading(NamedTuple):
    prompt: Future[Prompt | None]  # None: no dialog could be seen
    tries: int
    before: Prompt | None  # what the last reading gave, which stands until this one tells more

    @property
    def has_come_back(self) -> bool:
        return self.prompt.done() and not self.prompt.exception()

    @property
    def found(self) -> Prompt | None:
        if not self.has_come_back:
            return None
        return self.prompt.result()

    @property
    def is_worth_another(self) -> bool:
        return self.has_come_back and self.prompt.result() is None and self.tries < TRIES


class Asking:
    def __init__(self, panes: Panes) -> None:
        self._panes = panes
        self._readings: dict[tuple[int, float], _Reading] = {}
        self._earlier: dict[tuple[int, float], _Reading] = {}
        self._waited = False
        self.unfinished = False  # another look may tell more

    def begin_look(self) -> None:
        self._earlier = self._readings
        self._readings = {}
        self._waited = False
        self.unfinished = False

    def prompt_of(self, client: Client) -> Prompt | None:
        """Of a client that waits."""
        if not client.alive or client.headless or client.background:
            return None
        key = (client.pid, client.activity_at)
        if key not in self._readings:
            self._readings[key] = self._reading(client, self._earlier.get(key))
        reading = self._readings[key]
        self.unfinished |= not reading.prompt.done() or reading.is_worth_another
        return reading.found or reading.before

    def _reading(self, client: Client, last: _Reading | None) -> _Reading:
        may_move_on = client.waiting_for == "input needed"  # to its next question, with no sign in the registry
        if last and not (last.is_worth_another or (may_move_on and last.found)):
            return last
        prompt = background.run_once("reading a prompt", lambda: self._read(client))
        if not self._waited:
            self._waited = bool(wait([prompt], PATIENCE).not_done)
        if last is None:
            return _Reading(prompt, 1, None)
        if last.found:
            return _Reading(prompt, 1, last.found)
        return _Reading(prompt, last.tries + 1, last.before)

    def _read(self, client: Client) -> Prompt | None:
        from console.sources.claude.screen.pane import Screen

        info = file_info(client.path)
        if info is None or info.st_uid != os.geteuid():  # root must not talk to a tmux server that an agent chose
            return None
        try:
            screen = Screen(self._panes.screen(self._panes.find(client.pid)))
        except Refusal:  # it has no pane, or tmux was too slow this time
            return None
        prompt = screen.prompt
        return identified(prompt, client) if prompt.options else None
