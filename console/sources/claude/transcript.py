"""Following one transcript: read from its end, back only as far as the answer needs, then on by offset."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from datetime import tzinfo
from typing import NamedTuple

from console.host import lines
from console.host.files import MEGABYTE, Look, failure, opened, reason
from console.model.base import Status
from console.model.session import Origin, Session
from console.model.times import DAY, MINUTE, parse_iso
from console.sources.claude import records
from console.sources.claude.edges import records_from
from console.sources.claude.records import Record
from console.sources.claude.session import SessionState
from console.sources.claude.tasks import is_fairy

NEAR = MEGABYTE // 2  # how far we read before the last arm, for the turns that led to it
FAR = 64 * MEGABYTE  # how far we look for things that no verdict hangs on
DISORDER = 5 * MINUTE  # stamps can be older than those on earlier lines
JOB_LIFE = 31 * DAY
_LAUNCHES = (b'"async_launched"', b'"backgroundTaskId"', b'"timeoutMs"')
_RELAUNCHES = (b'"resumedAgentId"', b'"task_status"')  # of tasks that were launched before a compaction
_SEAL = 64


class Needs(NamedTuple):
    """What a reader wants beyond the last few turns. What one reader has asked for stays, when another does not."""

    tasks_since: float | None = None  # every task launched after this time
    jobs: bool = False
    recall_since: float | None = None
    count_since: float | None = None
    inherited: Session | None = None  # the session that this one replaced
    zone: tzinfo | None = None  # the client's, where that is not ours


def _records_back(descriptor: int, end: int, floor: int = 0, needle: bytes = b"") -> Iterator[tuple[int, Record]]:
    for offset, data in lines.backwards(descriptor, end, floor, needle):
        if (record := records.decode(data)) and not record.is_sidechain:
            yield offset, record


def offset_at(descriptor: int, end: int, time: float) -> int:
    """A line at or before which every record newer than `time` lies."""

    def stamp(block: int) -> float:
        found = records_from(descriptor, lines.line_start(descriptor, block * lines.CHUNK), end)
        return next((at for record in found if (at := parse_iso(record.timestamp))), time)

    block = bisect_left(range(end // lines.CHUNK + 1), time - DISORDER, key=stamp)
    return lines.line_start(descriptor, max(block - 1, 0) * lines.CHUNK)


def _last_arm(descriptor: int, end: int) -> int:
    """The offset of the last arm; failing that, of the first carry that holds a wake; failing that, the end."""
    found = end
    for offset, record in _records_back(descriptor, end, needle=b'"scheduledFor"'):
        if records.fields(record.tool_use_result).get("scheduledFor"):
            return offset
        if records.fields(record.attachment).get("wakeup"):
            found = offset
    return found


def lead_up(descriptor: int, offset: int, fires_wanted: int = 0) -> int:
    """Back from `offset` to the opening of its turn, and over some wakes before, or all of a recent storm."""
    start, fires, recent, replies, newest = offset, 0, 0, set[str | None](), 0.0
    for start, record in _records_back(descriptor, offset):
        if record.type == "assistant" and record.message and len(replies) < 2:
            replies.add(record.message.id)
        if origin := records.opener(record):
            at = parse_iso(record.timestamp) or 0
            newest = newest or at
            if origin in (Origin.WAKE, Origin.CRON):
                fires += 1
                if at > newest - 10 * MINUTE:
                    recent += 1
            if not fires_wanted or (fires >= fires_wanted and fires > recent) or recent > 32:
                break
        # Two replies back, the call that the result at `offset` answers has been passed.
        if offset - start > NEAR * max(recent, 1) and (len(replies) == 2 or offset - start > FAR):
            break
    return start


def _lists_a_fairy(descriptor: int, compaction: int, end: int) -> bool:
    listed = (records.fields(record.attachment) for record in records_from(descriptor, compaction, end))
    return any(each.get("type") == "task_status" and is_fairy(each) for each in listed)


def _oldest_launch(descriptor: int, start: int, end: int, floor: int) -> int:
    """Where to read from to meet every task that may still run.

    A compaction lists them all again, but not since when, and a fairy's silence is counted from its launch.
    """
    needles: tuple[bytes, ...] = _LAUNCHES
    for offset, record in _records_back(descriptor, end, floor, b'"compact_boundary"'):
        if record.subtype == "compact_boundary" and not _lists_a_fairy(descriptor, offset, end):
            floor, needles = offset, _LAUNCHES + _RELAUNCHES
            break
    for begin in range(floor, start, lines.CHUNK):
        data = os.pread(descriptor, min(lines.CHUNK + _SEAL, start - begin), begin)
        if hits := [hit for needle in needles if (hit := data.find(needle)) >= 0]:
            return lead_up(descriptor, lines.line_start(descriptor, begin + min(hits)))
    return start


def _oldest_job(descriptor: int, end: int, floor: int) -> int:
    """Where to read from to meet every cron job: the first one made or carried since the client last listed them."""
    oldest = end
    for offset, record in _records_back(descriptor, end, floor, b'"cron'):
        result = records.fields(record.tool_use_result)
        if "jobs" in result:
            return lead_up(descriptor, offset)
        if record.type in ("assistant", "attachment"):
            oldest = offset
    return oldest if oldest == end else lead_up(descriptor, oldest)


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path
        self.id = os.path.basename(path).removesuffix(".jsonl")
        self._forget()

    def _forget(self) -> None:
        self._state = SessionState()
        self._session: Session | None = None
        self._start = self._end = self._inode = 0
        self._seal = b""
        self._met = Needs()
        self._searched_all = self._legible = self._skipped = False

    def read(self, look: Look, needs: Needs | None = None) -> Session:
        look.watch(self.path)
        try:
            with opened(self.path) as (descriptor, info):
                if self._rewritten(descriptor, info):
                    self._forget()
                    self._inode = info.st_ino
                    self._start = self._end = lead_up(descriptor, _last_arm(descriptor, info.st_size), fires_wanted=3)
                self._advance(descriptor, info.st_size)
                if needs:
                    self._reach_back(descriptor, needs, look.shallow)
        except (OSError, ValueError) as error:
            self._forget()
            look.note(self.path, failure(error), reason(error))
            return Session(self.id, self.path, failure(error))
        self._session = self._session or self._state.snapshot(self.id, self.path)
        if self._session.last_at is None and self._end > (NEAR if self._legible else 0):
            look.note(self.path, Status.INVALID, "it holds no record that we know")
            return Session(self.id, self.path, Status.INVALID)
        if self._skipped or info.st_size - self._end > lines.LONGEST_LINE:
            why = f"it has a line over the limit of {lines.LONGEST_LINE // MEGABYTE} MB, so we read only the rest"
            look.note(self.path, Status.INVALID, why)
        return self._session

    def _rewritten(self, descriptor: int, info: os.stat_result) -> bool:
        """Whether what we have read is no longer how the file begins."""
        return (
            info.st_ino != self._inode
            or os.pread(descriptor, len(self._seal), self._end - len(self._seal)) != self._seal
        )

    def _advance(self, descriptor: int, end: int) -> None:
        before = self._end
        for offset, following, data in lines.forwards(descriptor, before, end):
            self._end = following
            self._skipped |= following - offset - 1 > lines.LONGEST_LINE
            if record := records.decode(data):
                self._legible = True
                self._state.add(record, offset)
        if self._end != before or not self._seal:
            self._session = None
            length = min(self._end, 4 * _SEAL)
            self._seal = os.pread(descriptor, length, self._end - length)

    def _reach_back(self, descriptor: int, needs: Needs, shallow: bool) -> None:
        """Read again from further back, if a need is not yet met."""
        met, start, end, turn = self._met, self._start, self._end, self._state.turn
        # With no wake and no turn, a forgotten fairy or job is all that stands between the loop and `dead`.
        unarmed = not self._state.schedule.pending
        decisive = unarmed and (turn is None or turn.ending is not None)
        if decisive and not self._searched_all:
            met, self._searched_all = met._replace(tasks_since=None, jobs=False), True
        if not shallow or decisive:
            floor = 0 if decisive else lines.line_start(descriptor, max(end - FAR, 0))
            if needs.tasks_since is not None and met.tasks_since is None:
                since = max(floor, offset_at(descriptor, end, needs.tasks_since))
                start = _oldest_launch(descriptor, start, end, since) if since < start else start
                met = met._replace(tasks_since=needs.tasks_since)
            if (needs.jobs or unarmed) and not met.jobs and not self._state.schedule.listed:
                # The first frame does not wait on a long search for a job of which there is no sign.
                partly = shallow and not self._state.schedule.unknown_job
                since = offset_at(descriptor, end, (turn.last_at if turn else 0) - JOB_LIFE)
                since = max(since, floor)
                if partly:
                    since = max(since, lines.line_start(descriptor, max(end - 4 * NEAR, 0)))
                start = min(start, _oldest_job(descriptor, self._start, since))
                met = met._replace(jobs=not partly)
        if needs.recall_since is not None and met.recall_since is None and not shallow:
            nearest = lines.line_start(descriptor, max(end - FAR // 4, 0))
            start = min(start, max(nearest, offset_at(descriptor, end, needs.recall_since)))
            met = met._replace(recall_since=needs.recall_since)
        count_since = met.count_since if needs.count_since is None else needs.count_since
        needs = needs._replace(
            count_since=count_since, inherited=needs.inherited or met.inherited, zone=needs.zone or met.zone
        )
        again = (needs.count_since, needs.inherited, needs.zone) != (met.count_since, met.inherited, met.zone)
        if again and needs.inherited and needs.inherited.tasks:
            start = 0
        elif again and needs.count_since is not None:
            start = min(start, offset_at(descriptor, end, needs.count_since))
        self._met = met._replace(count_since=needs.count_since, inherited=needs.inherited, zone=needs.zone)
        if again or start < self._start:
            self._state, self._session = (
                SessionState(None if start else needs.inherited, needs.count_since, zone=needs.zone),
                None,
            )
            self._start = self._end = start
            self._advance(descriptor, end)
