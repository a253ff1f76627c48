"""A loop's past as events, from its transcripts under every session id."""

import os
from collections.abc import Callable, Iterator

from console.host import lines
from console.host.files import MEGABYTE, Look, opened
from console.model import events
from console.model.base import Refusal
from console.model.session import Job, Session
from console.model.text import count
from console.model.times import HOUR, parse_iso
from console.sources.claude.sessions.paths import find_transcript, session_of, written
from console.sources.claude.transcript import records
from console.sources.claude.transcript.earlier_goal import goal_before
from console.sources.claude.transcript.ends import closing, opening, records_from
from console.sources.claude.transcript.reach import (
    DISORDER,
    FAR,
    last_arm,
    lead_up,
    offset_at,
    oldest_job,
    oldest_launch,
)
from console.sources.claude.transcript.reader import TranscriptReader
from console.sources.claude.transcript.records import Record
from console.sources.claude.transcript.subagent_history import SubagentReader
from console.sources.evidence import unreadable
from console.sources.history_request import Extras, HistoryRequest

REACH = 16 * MEGABYTE  # how far before a period we look for what stood when it began
_PROGRESS_EVERY = 2 * MEGABYTE


def transcripts_of(session: Session) -> list[str]:
    """Those of its earlier ids that are still there, and its own. Oldest first."""
    folder = os.path.dirname(session.path)
    root = session.path.rsplit("/", 3)[0]
    found = []
    for name in reversed(session.predecessors):
        beside = f"{folder}/{name}.jsonl"
        path = beside if opening(beside).has_turns else find_transcript(Look(0), root, name)
        if path:
            found.append(path)
    return [*found, session.path]


def _copy_test(path: str, before: str | None) -> Callable[[Record], bool]:
    """/branch marks the records that it copies. A move to the background leaves them only their old times."""
    if before is None:
        return lambda _: False
    first = opening(path)
    copied_to = closing(before).at or 0
    if first.forked_from == session_of(before):
        return lambda record: bool(record.forked_from)
    if first.cleared or (first.at or copied_to) >= copied_to:
        return lambda _: False
    return lambda record: record.conversational and (parse_iso(record.timestamp) or 0) <= copied_to


def _standing_jobs(session: Session, at: float) -> tuple[Job, ...]:
    return tuple(job for job in session.jobs if job.recurring and job.created < at)


def _start_for(descriptor: int, end: int, request: HistoryRequest) -> int:
    """Where to begin, so as to meet the wake, the tasks and the jobs that stood at the period's start."""
    offset = offset_at(descriptor, end, request.since) if request.since else 0
    if offset < MEGABYTE:
        return 0
    start = lead_up(descriptor, last_arm(descriptor, offset, lines.line_start(descriptor, max(offset - REACH, 0))))
    reach = min(max(end - offset, MEGABYTE), REACH)
    floor = lines.line_start(descriptor, max(start - reach, 0))
    launch_floor = max(floor, offset_at(descriptor, end, request.since - HOUR))
    if launch_floor < start:
        start = oldest_launch(descriptor, start, offset, launch_floor)
    if _standing_jobs(request.session, request.since) or start < floor:
        return start
    return oldest_job(descriptor, start, floor)


def _tell_standing_jobs(descriptor: int, start: int, end: int, request: HistoryRequest) -> None:
    """A job that was made before the part that we read is known from the present look."""
    first = next(records_from(descriptor, start, end), None)
    at = parse_iso(first.timestamp) if first else None
    if at and (jobs := _standing_jobs(request.session, at)):
        request.tell(events.JobsKnown(at, start, jobs))


def _tell_standing_goal(descriptor: int, start: int, request: HistoryRequest) -> None:
    if request.session.goal is None:
        return
    goal = goal_before(descriptor, start, lines.line_start(descriptor, max(start - FAR, 0)))
    if goal:
        request.tell(events.GoalKnown(goal.active_at, start, goal))


def _tell_file(path: str, before: str | None, request: HistoryRequest, reader: TranscriptReader) -> Iterator[float]:
    """Yields the share that is done."""
    is_copy = _copy_test(path, before)
    subagents = request.extras and SubagentReader(*request.extras)  # older clients write their records here
    with opened(path) as (descriptor, info):
        start = _start_for(descriptor, info.st_size, request)
        if before is None:
            _tell_standing_jobs(descriptor, start, info.st_size, request)
        _tell_standing_goal(descriptor, start, request)
        told = start
        for offset, _, data in lines.forwards(descriptor, start, info.st_size):
            record = records.decode(data)
            if record and record.is_sidechain and subagents:
                subagents.read(data, offset)
            elif record and not (before and is_copy(record)):
                reader.take(record, data, offset)
            if offset - told > _PROGRESS_EVERY:
                told = offset
                yield (offset - start) / (info.st_size - start)


def _subagent_files(transcript: str, since: float, unread: list[str]) -> Iterator[str]:
    """Nested agents write beside the others, and a workflow's in folders below."""

    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            unread.append(unreadable(str(error.filename), error))

    for folder, _, names in os.walk(f"{transcript.removesuffix('.jsonl')}/subagents", onerror=note):
        paths = (f"{folder}/{name}" for name in names if name.startswith("agent-") and name.endswith(".jsonl"))
        yield from (path for path in paths if written(path) >= since - DISORDER)


def _tell_subagents(transcript: str, request: HistoryRequest, extras: Extras, unread: list[str]) -> None:
    for path in _subagent_files(transcript, request.since, unread):
        request.progress(1)
        reader = SubagentReader(*extras)
        try:
            with opened(path) as (descriptor, info):
                start = offset_at(descriptor, info.st_size, request.since) if request.since else 0
                for offset, _, data in lines.forwards(descriptor, start, info.st_size):
                    reader.read(data, offset)
        except OSError as error:
            unread.append(unreadable(path, error))


def _tell_transcripts(paths: list[str], own: list[str], request: HistoryRequest, unread: list[str]) -> None:
    tell_of_a_deed = request.extras.tell_of_a_deed if request.extras else None
    reader = TranscriptReader(request.tell, with_arguments=False, tell_of_a_deed=tell_of_a_deed)
    over_before = [index for index, path in enumerate(paths[:-1]) if (closing(path).at or 0) < request.since]
    wanted = paths[max(over_before, default=0) :]
    before = None
    for index, path in enumerate(wanted):
        is_same_conversation = before is None or before in own
        request.tell(events.SessionRenewed(0, 0, path, is_same_conversation))
        try:
            for share in _tell_file(path, before, request, reader):
                request.progress((index + share) / len(wanted))
            before = path
        except OSError as error:
            if path == paths[-1]:
                raise Refusal(unreadable(path, error)) from None
            unread.append(unreadable(path, error))


def tell_history(request: HistoryRequest, earlier: list[str] | None = None) -> list[str]:
    """`earlier` are the transcripts of other sessions that ran the loop before this one.

    Returns what could not be told, as sentences. Raises Refusal if the newest transcript cannot be read.
    """
    own = transcripts_of(request.session)
    paths = [*(earlier or ()), *own]
    unread: list[str] = []
    _tell_transcripts(paths, own, request, unread)
    if request.extras:
        for path in paths:
            _tell_subagents(path, request, request.extras, unread)
    caveats = [f"{each}." for each in unread[:5]]
    gone = len(request.session.predecessors) + 1 - len(own)
    if gone and (opening(paths[0]).at or 0) > request.since:
        caveats.append(f"What it did in {count(gone, 'earlier session')} is unknown: the transcript is gone.")
    return caveats
