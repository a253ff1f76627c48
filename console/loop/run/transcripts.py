"""Following the transcripts of a round's clients, and passing their work on to the wrapper's log."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import opened
from console.loop.run.clients import HeldSession
from console.loop.run.secrets import Secrets
from console.model import events
from console.model.events import Event, TokensUsed
from console.model.goal import GoalOutcome
from console.model.session import ApiError
from console.model.text import last_paragraphs
from console.model.work import Deed, ReachedGoal
from console.sources.claude.transcript.reach import offset_at
from console.sources.claude.transcript.reader import TranscriptReader
from console.sources.claude.transcript.subagent_history import SubagentReader
from console.sources.codex import places
from console.sources.codex.reader import RolloutReader
from console.sources.codex.subagents import SubagentWork, parent_of
from console.sources.run import records
from console.sources.turn_log import LONGEST_TEXT

_READERS: dict[records.ClientName, type[TranscriptReader | RolloutReader]] = {
    records.ClientName.CLAUDE_CODE: TranscriptReader,
    records.ClientName.CODEX: RolloutReader,
}
_ROUNDING = 0.002  # a client's times are in milliseconds


class _GrowingFile:
    def __init__(self, path: str, start: int = 0) -> None:
        self._path = path
        self._bookmark = Bookmark()
        with suppress(OSError), opened(path) as (descriptor, info):
            self._bookmark.move_to(descriptor, info, start)

    def new_lines(self) -> Iterator[tuple[int, bytes]]:
        with suppress(OSError), opened(self._path) as (descriptor, info):
            if not self._bookmark.holds(descriptor, info):  # it was rewritten, and what it held has been told
                self._bookmark.move_to(descriptor, info, lines.line_start(descriptor, info.st_size))
            yield from self._bookmark.new_lines(descriptor, info)


def _first_needed(path: str, client: records.ClientName, began: float) -> int:
    """A session that was resumed may be long, and a fork of a Codex thread repeats its parent's records."""
    with suppress(OSError), opened(path) as (descriptor, info):
        if client is records.ClientName.CLAUDE_CODE:
            return offset_at(descriptor, info.st_size, began)
        return places.own_turn_before(descriptor, info.st_size, began)
    return 0


class _News(NamedTuple):
    events: list[Event]
    tokens_of_subagents: list[TokensUsed]
    deeds: list[Deed]


class _ClaudeSubagents:
    def __init__(self, transcript: str, news: _News) -> None:
        self._folder = Path(transcript.removesuffix(".jsonl"), "subagents")
        self._news = news
        self._followed: dict[Path, tuple[_GrowingFile, SubagentReader]] = {}

    def read(self) -> None:
        self._find()
        for file, reader in self._followed.values():
            for offset, data in file.new_lines():
                reader.read(data, offset)

    def _find(self) -> None:
        with suppress(OSError):
            for path in self._folder.rglob("agent-*.jsonl"):
                if path not in self._followed:
                    reader = SubagentReader(self._news.tokens_of_subagents.append, self._news.deeds.append)
                    self._followed[path] = (_GrowingFile(str(path)), reader)


def _subagents(path: str, client: records.ClientName, began: float, news: _News) -> _ClaudeSubagents | SubagentWork:
    if client is records.ClientName.CLAUDE_CODE:
        return _ClaudeSubagents(path, news)
    return SubagentWork(path, began, news.tokens_of_subagents.append, news.deeds.append)


class _ClientTranscript:
    def __init__(self, path: str, client: records.ClientName, began: float) -> None:
        self._news = _News([], [], [])
        self._reader = _READERS[client](self._news.events.append, tell_of_a_deed=self._news.deeds.append)
        self._file = _GrowingFile(path, _first_needed(path, client, began))
        self._subagents = _subagents(path, client, began, self._news)

    def news(self) -> _News:
        for told in self._news:
            told.clear()
        for offset, data in self._file.new_lines():
            self._reader.read(data, offset)
        self._subagents.read()
        return self._news


class RoundTranscripts:
    def __init__(self, began: float, secrets: Secrets) -> None:
        self._began = began
        self._secrets = secrets
        self._followed: dict[HeldSession, _ClientTranscript] = {}
        self._subagents: set[HeldSession] = set()  # whose work comes with their parents'
        self._last_ending: events.TurnEnded | None = None

    @property
    def has_any(self) -> bool:
        return bool(self._followed)

    @property
    def error(self) -> ApiError | None:
        """What ended the last turn of any of its clients, if that failed."""
        return self._last_ending.error if self._last_ending else None

    def news(self, sessions: list[HeldSession]) -> list[records.Record]:
        """Masked."""
        news: list[records.Record] = []
        for session in sessions:
            news += self._join(session)
        for transcript in self._followed.values():
            news += self._work_in(transcript)
        return news

    def _join(self, session: HeldSession) -> Iterator[records.Joined]:
        """A client writes its transcript only some time after it has announced itself."""
        if session in self._followed or session in self._subagents:
            return
        path = session.find_transcript()
        if path is None:
            return
        parent = parent_of(path) if session.client is records.ClientName.CODEX else ""
        if parent:
            self._subagents.add(session)
        elif parent is not None:
            self._followed[session] = _ClientTranscript(path, session.client, self._began)
            yield records.Joined(time.time(), session.client, session.id, path)

    def _work_in(self, transcript: _ClientTranscript) -> Iterator[records.Record]:
        news = transcript.news()
        for event in filter(self._is_of_this_round, news.events):
            if isinstance(event, events.TurnEnded):
                self._note_ending(event)
            elif isinstance(event, events.GoalEnded) and event.outcome is GoalOutcome.REACHED and event.text:
                news.deeds.append(ReachedGoal(event.at, event.text))
            elif type(event) in records.WORK_EVENTS.values():
                yield self._told(event)
        for used in filter(self._is_of_this_round, news.tokens_of_subagents):
            yield self._told(_without_context(used), by_subagent=True)
        for deed in filter(self._is_of_this_round, news.deeds):
            hidden = self._secrets.hidden_throughout(msgspec.to_builtins(deed))
            yield records.Did(min(deed.at, time.time()), msgspec.convert(hidden, type(deed)))

    def _is_of_this_round(self, event: Event | Deed) -> bool:
        return event.at >= self._began - _ROUNDING

    def _note_ending(self, ending: events.TurnEnded) -> None:
        if self._last_ending is None or ending.at >= self._last_ending.at:
            self._last_ending = ending

    def _told(self, event: Event, *, by_subagent: bool = False) -> records.Told:
        if isinstance(event, events.Replied):
            event = replace(event, text=last_paragraphs(self._secrets.without_known(event.text), LONGEST_TEXT))
        told = records.told(event, min(max(event.at, self._began), time.time()), by_subagent=by_subagent)
        return replace(told, fields=self._secrets.hidden_throughout(told.fields))


def _without_context(used: events.TokensUsed) -> events.TokensUsed:
    """A subagent has a context of its own, which says nothing of its parent's."""
    return replace(used, tokens=replace(used.tokens, context=0)) if used.tokens else used
