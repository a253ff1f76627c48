"""What a waiting client asks. The transcript may not hold the call yet, so it is read from the pane, once."""

import os
import re
from concurrent.futures import Future, wait
from typing import NamedTuple

from msgspec.structs import replace

from console.host import background
from console.host.panes import Panes
from console.model.base import Refusal
from console.model.session import Activity, Client
from console.model.terminal import Prompt
from console.model.text import excerpt
from console.sources.claude.paths import file_info

PATIENCE = 1.0  # a look does not wait longer on a slow tmux
TRIES = 4  # the registry can say `waiting` before the dialog is drawn
_OPTION = re.compile(r"\s*(?:❯ )?1\. ")
_FILE_LINE = re.compile(r"\s*\d+ ")


def summary(prompt: Prompt) -> str:
    """`Bash git push origin main`. A dialog has a title, perhaps a subtitle, an argument between rules, a question."""
    rows = [row for row in prompt.text.split("\n") if row.strip()]
    rules = [at for at, row in enumerate(rows) if row.startswith("╌╌╌")]
    if len(rules) >= 2 and rules[0]:
        title, body = rows[0].strip().removesuffix(" command"), rows[rules[0] + 1 : rules[-1]]
        if " file" in title or (body and _FILE_LINE.match(body[0]) and "command" not in rows[0]):
            body = rows[1 : rules[0]]  # its name, and not what is to be written in it
        return excerpt(" ".join((title, *(row.strip(" │") for row in body))))
    first_option = next((at for at, row in enumerate(rows) if _OPTION.match(row)), len(rows))
    above = [row.strip(" │") for row in rows[:first_option] if not row.startswith("╌╌╌")]
    if above and above[0].startswith("Ask ·"):
        del above[0]
    return excerpt(" ".join(above))


class _Reading(NamedTuple):
    words: Future[str | None]  # None: no dialog was on the screen
    tries: int


class Asking:
    def __init__(self, panes: Panes) -> None:
        self._panes = panes
        self._readings: dict[tuple[int, float], _Reading] = {}
        self._earlier: dict[tuple[int, float], _Reading] = {}
        self._waited = False
        self.unfinished = False  # another look may tell more

    def begin_look(self) -> None:
        self._earlier, self._readings = self._readings, {}
        self.unfinished = self._waited = False

    def added(self, client: Client) -> Client:
        if client.activity is not Activity.WAITING or not client.alive or client.headless or client.background:
            return client
        key = (client.pid, client.activity_at)
        reading = self._readings[key] = self._readings.get(key) or self._reading(client, self._earlier.get(key))
        self.unfinished |= not reading.words.done() or _is_worth_another(reading)
        return replace(client, asks=_words_of(reading) or "")

    def _reading(self, client: Client, last: _Reading | None) -> _Reading:
        if last and not _is_worth_another(last):
            return last
        words = background.run_once("reading a prompt", lambda: self._read(client))
        if not self._waited:
            self._waited = bool(wait([words], PATIENCE).not_done)
        return _Reading(words, last.tries + 1 if last else 1)

    def _read(self, client: Client) -> str | None:
        from console.sources.claude.screen import Screen

        info = file_info(client.path)
        if info is None or info.st_uid != os.geteuid():  # root must not talk to a tmux server that an agent chose
            return ""
        try:
            screen = Screen(self._panes.screen(self._panes.find(client.pid)))
        except Refusal:
            return ""
        prompt = screen.prompt
        return summary(prompt) if prompt.options else None


def _words_of(reading: _Reading) -> str | None:
    return reading.words.result() if reading.words.done() and not reading.words.exception() else ""


def _is_worth_another(reading: _Reading) -> bool:
    return _words_of(reading) is None and reading.tries < TRIES
