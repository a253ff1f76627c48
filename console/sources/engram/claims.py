"""The evidence that a session has taken up a home's loop, and when."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from console.host.files import Look
from console.model.engram import Marker
from console.model.session import Task, TaskKind, WakeOutcome
from console.model.text import has_tag
from console.sources.claude.sessions.lineage import WRITE_DELAY
from console.sources.claude.sessions.paths import session_of
from console.sources.claude.sessions.sessions import Sessions
from console.sources.claude.transcript.ends import opening
from console.sources.claude.transcript.following import Needs
from console.sources.claude.transcript.loop_evidence import WakeSigns, wrote_marker_at
from console.sources.engram.candidates import Candidates
from console.sources.engram.home import SessionMarker
from console.sources.engram.owner_record import OwnerRecord


class Claim(NamedTuple):
    at: float
    session: SessionMarker


class _Evidence:
    """What one transcript shows. It is read again only once it has been written to."""

    def __init__(self, path: str) -> None:
        self.wakes = WakeSigns(path)
        self.read: tuple[float, float | None] | None = None  # when it was written, and for which loop
        self.last_wake = 0.0
        self.wrote_marker = False
        self.monitors: list[Task] | None = None

    def was_read_past(self, loop_start: float) -> bool:
        """Once a transcript has been read well past the loop's start, nothing can be added about that moment."""
        if self.read is None:
            return False
        written, read_for = self.read
        return read_for == loop_start and written > loop_start + WRITE_DELAY


class Claims:
    def __init__(self, sessions: Sessions, candidates: Candidates) -> None:
        self._sessions = sessions
        self._candidates = candidates
        self._evidence: dict[str, _Evidence] = {}  # by transcript

    def newest(self, look: Look, marker: Marker, record: OwnerRecord | None) -> Claim | None:
        self._forget_unlisted()
        best = self._recorded(record)
        for session in self._candidates.all:
            if best and session.written < best.at - WRITE_DELAY:  # no transcript from here on holds anything later
                break
            at = self._taken_up_at(look, marker, session)
            if at and (best is None or at > best.at) and self._is_its_own(look, session):
                best = Claim(at, session)
        if marker.on_call:
            return max(self._with_monitor_holders(look, marker, best), default=None)
        return best

    def _forget_unlisted(self) -> None:
        sessions = self._candidates.all
        if len(self._evidence) > 2 * len(sessions):
            listed = {session.path for session in sessions}
            self._evidence = {path: each for path, each in self._evidence.items() if path in listed}

    def _recorded(self, record: OwnerRecord | None) -> Claim | None:
        if record is None or not record.transcript:
            return None
        owner = session_of(record.transcript)
        return next(Claim(record.at, session) for session in self._candidates.all if session.id == owner)

    def _evidence_in(self, marker: Marker, session: SessionMarker) -> _Evidence:
        if session.path not in self._evidence:
            self._evidence[session.path] = _Evidence(session.path)
        evidence = self._evidence[session.path]
        read = (session.written, marker.activated)
        if evidence.read == read and session.id not in self._candidates.live:
            return evidence
        began = marker.activated or 0
        if not evidence.was_read_past(began):
            evidence.wrote_marker = 0 < began <= session.written + WRITE_DELAY and wrote_marker_at(session.path, began)
        evidence.read = read
        evidence.last_wake = evidence.wakes.last()
        evidence.monitors = None
        return evidence

    def _taken_up_at(self, look: Look, marker: Marker, session: SessionMarker) -> float:
        """0 if it never was. What a session did for an earlier loop counts only while that will still wake it."""
        began = marker.activated or 0
        is_live = session.id in self._candidates.live
        if session.written < began - WRITE_DELAY and not is_live:
            return 0
        evidence = self._evidence_in(marker, session)
        if evidence.last_wake >= began:
            return evidence.last_wake
        if evidence.wrote_marker:
            return began
        if evidence.last_wake and self._is_still_armed(look, session):
            return evidence.last_wake
        return 0

    def _is_still_armed(self, look: Look, session: SessionMarker) -> bool:
        seen = self._sessions.glance(look, session.path, Needs(jobs=True))
        if seen.wake and seen.wake.outcome is WakeOutcome.PENDING and has_tag(seen.wake.prompt):
            return True
        return any(has_tag(job.prompt) for job in seen.jobs)

    def _is_its_own(self, look: Look, session: SessionMarker) -> bool:
        """Whether it is in use, and its evidence is more than what a fork has copied."""
        seen = self._sessions.glance(look, session.path)
        if self._sessions.is_only_a_copy(look, session.client_folder, seen):
            return False
        if seen.left_at or self._sessions.was_held(session.id):
            return True
        # /branch and /clear write the new transcript, and its marker, before the registry names it.
        if session.cleared:
            return abs(look.now - session.written) >= WRITE_DELAY
        return opening(session.path).forked_from not in self._candidates.live

    def _with_monitor_holders(self, look: Look, marker: Marker, best: Claim | None) -> Iterator[Claim]:
        """A chat may run a monitor too. The loop's are ENGRAM's own, and those that its owner has run.

        With no owner known, they are those on which all the sessions that run any monitor agree.
        """
        held = self._monitors_since(look, marker, best.at if best else marker.activated or 0)
        if best:
            yield best
            names = _names(self._monitors(look, marker, best.session))
        else:
            names = _shared_names(held.values())
        for session, tasks in held.items():
            starts = [task.started for task in tasks if task.script or task.description in names]
            if starts and self._is_its_own(look, session):
                yield Claim(max(starts), session)

    def _monitors_since(self, look: Look, marker: Marker, since: float) -> dict[SessionMarker, list[Task]]:
        """The monitors of each session that has any, and that is live or was written since."""
        held = {}
        for session in self._candidates.all:
            if session.written >= since or session.id in self._candidates.live:
                tasks = self._monitors(look, marker, session)
                if tasks:
                    held[session] = tasks
        return held

    def _monitors(self, look: Look, marker: Marker, session: SessionMarker) -> list[Task]:
        evidence = self._evidence_in(marker, session)
        if evidence.monitors is None:
            seen = self._sessions.glance(look, session.path, Needs(tasks_since=0))
            evidence.monitors = [task for task in (*seen.tasks, *seen.finished) if task.kind is TaskKind.MONITOR]
        return evidence.monitors


def _names(tasks: list[Task]) -> set[str]:
    return {task.description for task in tasks}


def _shared_names(groups: Collection[list[Task]]) -> set[str]:
    if not groups:
        return set()
    return set.intersection(*map(_names, groups))
