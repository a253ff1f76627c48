"""What a transcript tells that no verdict hangs on: the session's name and model, its open call, a retry."""

import re
from collections import deque

from msgspec import Raw
from msgspec.structs import replace

from console.host.files import as_int
from console.model.questions import last_question
from console.model.session import Ending, Fate, Session, Turn, Wake
from console.model.text import excerpt, masked, paragraphs, safe_line
from console.sources.claude import records
from console.sources.claude.records import Record
from console.sources.turn_log import argument_of

_CLOSING_TEXTS = 3  # a question may be followed by a call, and by a remark on its result
_MAIN_THREAD = ("repl_main_thread", "sdk")


def is_branch_title(title: str) -> bool:
    """/branch makes up a title, and records it as if a person had given it."""
    return bool(re.search(r" \(Branch(?: \d+)?\)\Z", title))


class Details:
    def __init__(self, inherited: Session | None) -> None:
        before = inherited or Session("", "")
        self._forgot = deque(before.forgot, maxlen=20)
        self._title, self._model, self._version = before.title, before.model, before.version
        self._words = (before.turn and before.turn.words) or before.earlier_words
        self._retry = self._most_retries = 0
        self._closing: deque[str] = deque(maxlen=_CLOSING_TEXTS)  # of the present turn

    def add(self, record: Record) -> None:
        if record.type == "custom-title" and isinstance(record.custom_title, str):
            self._title = self._title if is_branch_title(record.custom_title) else excerpt(record.custom_title, 80)
        elif record.type == "api-request" and str(record.query_source).startswith(_MAIN_THREAD):
            self._retry = self._retry + 1 if record.repeats_a_request else 0
        elif record.subtype == "api_error":
            self._retry = as_int(record.retry_attempt) or self._retry + 1
            self._most_retries = as_int(record.max_retries) or 0
        elif record.type in ("user", "assistant"):
            self._retry = self._most_retries = 0
            if record.is_real_reply and record.message:
                self._model = record.message.model or self._model
                self._version = record.version or self._version
                if text := record.text:
                    self._words = text[-2000:]
                    self._closing.append(text)

    def turn_opened(self) -> None:
        self._closing.clear()

    def question(self) -> str:
        """The last one in the turn's closing words."""
        return excerpt(last_question("\n\n".join(self._closing)))

    def was_dark(self, wake: Wake | None, fatal: Turn | None) -> None:
        """A turn has opened after a time with no wake coming. Notices can open several before the loop is mended."""
        if not (wake and fatal) or fatal.last_at in self._forgot:
            return
        if wake.fate is Fate.FIRED and fatal.ending in (Ending.ANSWERED, Ending.CLOSED):
            self._forgot.append(fatal.last_at)

    def added_to(self, session: Session, open_input: Raw | None) -> Session:
        """`open_input` is that of the call which has no result yet."""
        turn = session.turn and self._with_present_step(session.turn, open_input, session.cwd)
        return replace(
            session,
            turn=turn,
            title=self._title,
            model=safe_line(self._model, 80),
            version=safe_line(self._version, 40),
            earlier_words="" if turn and turn.words else paragraphs(masked(self._words), 1000),
            forgot=tuple(self._forgot),
        )

    def _with_present_step(self, turn: Turn, open_input: Raw | None, cwd: str) -> Turn:
        if turn.ending:
            return replace(turn, argument="", retry=0)
        turn = replace(turn, question=turn.question or self.question())
        argument = argument_of(records.fields(open_input), cwd) if turn.tool and open_input else ""
        return replace(turn, argument=argument, retry=self._retry, most_retries=self._most_retries)
