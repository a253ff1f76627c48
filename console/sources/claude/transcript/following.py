"""Following one transcript: read from its end, back only as far as the answer needs, then on by offset."""

import os
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, Look, failure, opened, reason
from console.judge.timeline.state import as_session, inherit, new_state
from console.judge.timeline.step import step
from console.judge.timeline.tokens import TokenCount
from console.model.base import Status
from console.model.progress import SEVERAL_WAKES
from console.model.session import Session
from console.model.times import DAY
from console.sources.claude.transcript import records
from console.sources.claude.transcript.earlier_goal import goal_before
from console.sources.claude.transcript.reach import FAR, NEAR, last_arm, lead_up, offset_at, oldest_job, oldest_launch
from console.sources.claude.transcript.reader import TranscriptReader

JOB_LIFE = 31 * DAY


class Needs(NamedTuple):
    """What a reader wants beyond the last few turns. What one reader has asked for stays, when another does not."""

    tasks_since: float | None = None  # every task launched after this time
    jobs: bool = False  # every cron job, and any goal
    count_since: float | None = None
    inherited: Session | None = None  # the session that this one replaced
    zone: tzinfo | None = None  # the client's, where that is not ours


class _Basis(NamedTuple):
    """What the fold starts from. When it changes, the records are folded again."""

    count_since: float | None = None
    inherited: Session | None = None
    zone: tzinfo | None = None


def _floor(descriptor: int, end: int, reach: int) -> int:
    return lines.line_start(descriptor, max(end - reach, 0))


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path
        self.id = os.path.basename(path).removesuffix(".jsonl")
        self._forget()

    def _forget(self) -> None:
        self._bookmark = Bookmark()
        self._basis = _Basis()
        self._has_tasks = False
        self._has_jobs = False
        self._has_searched_all = False
        self._has_sought_a_goal = False
        self._has_an_earlier_goal = False
        self._is_legible = False
        self._has_skipped_a_line = False
        self._begin(0)

    def _begin(self, start: int) -> None:
        self._start = start
        self._session: Session | None = None
        self._state = new_state(self._basis.count_since, self._basis.zone)
        if self._basis.inherited and start == 0:
            inherit(self._state, self._basis.inherited)
        self._reader = TranscriptReader(partial(step, self._state))

    @property
    def token_count(self) -> TokenCount | None:
        """Its subagents add to this, so that a reply which both files hold counts once."""
        return self._state.tally.tokens

    def read(self, look: Look, needs: Needs | None = None) -> Session:
        look.watch(self.path)
        try:
            with opened(self.path) as (descriptor, info):
                if self._bookmark.holds(descriptor, info):
                    self._advance(descriptor, info)
                else:
                    self._read_afresh(descriptor, info)
                if needs:
                    self._meet(descriptor, info, needs, shallow=look.shallow)
        except (OSError, ValueError) as error:
            self._forget()
            look.note(self.path, failure(error), reason(error))
            return Session(self.id, self.path, failure(error))
        return self._checked(look, info.st_size)

    def _read_afresh(self, descriptor: int, info: os.stat_result) -> None:
        """The last few wakes tell enough, unless they got nowhere. Then it matters for how long that has gone on."""
        self._forget()
        arm = last_arm(descriptor, info.st_size)
        self._read_from(descriptor, info, lead_up(descriptor, arm, fires_wanted=3))
        stagnation = self._state.progress.stagnation
        if self._start and (stagnation.failing_wakes or stagnation.repeating_wakes):
            self._read_from(descriptor, info, lead_up(descriptor, arm, fires_wanted=SEVERAL_WAKES + 1))

    def _checked(self, look: Look, size: int) -> Session:
        end = self._bookmark.offset
        if not self._state.last_at and end > (NEAR if self._is_legible else 0):
            look.note(self.path, Status.INVALID, "it holds no record that we know")
            return Session(self.id, self.path, Status.INVALID)
        if self._has_skipped_a_line or size - end > lines.LONGEST_LINE:
            why = f"it has a line over the limit of {lines.LONGEST_LINE // MEGABYTE} MB, so we read only the rest"
            look.note(self.path, Status.INVALID, why)
        if self._session is None:
            self._session = as_session(self._state, self.id, self.path)
        return self._session

    def _read_from(self, descriptor: int, info: os.stat_result, start: int) -> None:
        self._begin(start)
        if self._has_an_earlier_goal and start:
            self._state.goal = goal_before(descriptor, start, _floor(descriptor, start, FAR))
        self._bookmark.move_to(descriptor, info, start)
        self._advance(descriptor, info)

    def _advance(self, descriptor: int, info: os.stat_result) -> None:
        for offset, data in self._bookmark.new_lines(descriptor, info):
            self._session = None
            if record := records.decode(data):
                self._is_legible = True
                self._take(record, data, offset)
            elif self._bookmark.offset - offset - 1 > lines.LONGEST_LINE:
                self._has_skipped_a_line = True

    def _take(self, record: records.Record, data: bytes, offset: int) -> None:
        if not record.is_sidechain:
            self._reader.take(record, data, offset)
        elif self.token_count and (used := records.subagents_tokens(data, offset)):  # older clients keep these here
            self.token_count.add_from_a_subagent(used)

    @property
    def _is_decisive(self) -> bool:
        """With no wake and no turn, a forgotten fairy or job is all that stands between the loop and `dead`."""
        turn = self._state.turn
        return not self._state.schedule.pending and (turn is None or turn.ending is not None)

    def _meet(self, descriptor: int, info: os.stat_result, needs: Needs, *, shallow: bool) -> None:
        """Reads again from further back, if a need is not yet met."""
        start = self._start
        if self._is_decisive and not self._has_searched_all:
            self._has_searched_all = True
            self._has_tasks = False
            self._has_jobs = False
        if self._is_decisive or not shallow:
            floor = 0 if self._is_decisive else _floor(descriptor, self._bookmark.offset, FAR)
            start = min(
                self._start_for_tasks(descriptor, needs, floor), self._start_for_jobs(descriptor, needs, floor, shallow)
            )
        basis = _Basis(
            self._basis.count_since if needs.count_since is None else needs.count_since,
            needs.inherited or self._basis.inherited,
            needs.zone or self._basis.zone,
        )
        if basis != self._basis:
            self._basis = basis
            self._read_from(descriptor, info, min(start, self._start_for_basis(descriptor)))
        elif start < self._start:
            self._read_from(descriptor, info, start)
        if needs.jobs and not shallow:
            self._seek_an_earlier_goal(descriptor, info)

    def _seek_an_earlier_goal(self, descriptor: int, info: os.stat_result) -> None:
        """A loop that wakes would have had its goal checked in the last turns, which have been read."""
        if self._has_sought_a_goal or not self._start or (self._state.schedule.pending and not self._state.goal):
            return
        self._has_sought_a_goal = True
        if goal_before(descriptor, self._start, _floor(descriptor, self._start, FAR)):
            self._has_an_earlier_goal = True
            self._read_from(descriptor, info, self._start)

    def _start_for_basis(self, descriptor: int) -> int:
        if self._basis.inherited and self._basis.inherited.tasks:
            return 0
        if self._basis.count_since is None:
            return self._start
        return offset_at(descriptor, self._bookmark.offset, self._basis.count_since)

    def _start_for_tasks(self, descriptor: int, needs: Needs, floor: int) -> int:
        if needs.tasks_since is None or self._has_tasks:
            return self._start
        self._has_tasks = True
        end = self._bookmark.offset
        floor = max(floor, offset_at(descriptor, end, needs.tasks_since))
        return oldest_launch(descriptor, self._start, end, floor) if floor < self._start else self._start

    def _start_for_jobs(self, descriptor: int, needs: Needs, floor: int, shallow: bool) -> int:
        schedule = self._state.schedule
        if self._has_jobs or schedule.is_listed or (schedule.pending and not needs.jobs):
            return self._start
        end = self._bookmark.offset
        last_at = self._state.turn.last_at if self._state.turn else 0
        floor = max(floor, offset_at(descriptor, end, last_at - JOB_LIFE))
        if shallow and not schedule.has_unknown_job:  # the first frame waits for no job without a sign of one
            floor = max(floor, _floor(descriptor, end, 4 * NEAR))
        else:
            self._has_jobs = True
        return oldest_job(descriptor, self._start, floor)
