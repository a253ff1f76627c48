"""What a waiting client asks. The transcript may not hold the call yet, so it is read from the pane."""

import os
import re
from concurrent.futures import Future, wait
from typing import NamedTuple

from msgspec.structs import replace

from console.host import background
from console.host.panes import Panes
from console.model.base import Refusal
from console.model.prompt import Prompt
from console.model.session import Activity, Client
from console.model.text import excerpt
from console.sources.claude.paths import file_info

PATIENCE = 1.0  # a look does not wait longer on a slow tmux
TRIES = 4  # the registry can say `waiting` before the dialog is drawn
_OPTION = re.compile(r"\s*(?:❯ )?1\. ")
_FILE_LINE = re.compile(r"\s*\d+ ")


def summary(prompt: Prompt) -> str:
    """`Bash git push origin main`. A dialog has a title, perhaps a subtitle, an argument between rules, a question."""
    from console.sources.claude.screen import QUESTION_TITLE

    rows = [row for row in prompt.text.split("\n") if row.strip()]
    rules = [at for at, row in enumerate(rows) if row.startswith("╌╌╌")]
    below = rules[-1] + 1 if rules else 0
    first_option = next((at for at in range(below, len(rows)) if _OPTION.match(rows[at])), len(rows))
    if prompt.cut:  # its title is gone, and what shows may be the contents of a file
        return excerpt(_deed(_joined(rows[below:first_option] if rules else rows[:first_option][-1:])))
    if len(rules) >= 2 and rules[0]:
        return excerpt(_call(rows[0], rows[1 : rules[0]], rows[rules[0] + 1 : rules[-1]]))
    above = [row for row in rows[:first_option] if not row.startswith("╌╌╌")]
    return excerpt(_joined(above[1:] if QUESTION_TITLE.match(prompt.text) else above))


def _joined(rows: list[str]) -> str:
    return " ".join(row.strip(" │") for row in rows)


def _deed(question: str) -> str:
    """`Create a.md`, from `Do you want to create a.md?`. Empty if it names none, so that the transcript may."""
    if not (match := re.search(r"Do you want to (.+)\?", question)):
        return question
    return "" if match[1] == "proceed" else match[1][0].upper() + match[1][1:]


def _call(heading: str, subtitle: list[str], body: list[str]) -> str:
    title, _, whose = heading.strip().partition(" · ")
    words = f"{title.removesuffix(' command')} {_joined(body)}"
    if "command" not in title:
        if not subtitle and (call := re.fullmatch(r"(\w+)\((.*)\)", _joined(body))):
            words = f"{call[1]} {call[2]}"
        elif " file" in title or (body and _FILE_LINE.match(body[0])):
            words = f"{title} {_joined(subtitle)}"  # its name, and not what is to be written in it
    return f"{words} ({whose})" if whose else words


class _Reading(NamedTuple):
    words: Future[str | None]  # None: no dialog was on the screen
    tries: int
    before: str  # what the last reading gave, which stands until this one tells more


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
        return replace(client, asks=_words_of(reading) or reading.before)

    def _reading(self, client: Client, last: _Reading | None) -> _Reading:
        may_move_on = client.waiting_for == "input needed"  # to its next question, with no sign in the registry
        if last and not (_is_worth_another(last) or (may_move_on and _words_of(last))):
            return last
        words = background.run_once("reading a prompt", lambda: self._read(client))
        if not self._waited:
            self._waited = bool(wait([words], PATIENCE).not_done)
        if last and (before := _words_of(last)):
            return _Reading(words, 1, before)
        return _Reading(words, last.tries + 1, last.before) if last else _Reading(words, 1, "")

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
