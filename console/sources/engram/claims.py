"""The evidence that a session has taken up a home's loop, and when."""

from collections.abc import Iterator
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


class _Signs:
    """What one transcript shows. It is read again only once it has been written to."""

    def __init__(self, path: str) -> None:
        self.wakes = WakeSigns(path)
        self.read: tuple[float, float | None] | None = None  # when it was written, and for which loop
        self.last_wake = 0.0
        self.wrote_marker = False
        self.monitors: list[Task] | None = None


class Claims:
    def __init__(self, sessions: Sessions, candidates: Candidates) -> None:
        self._sessions = sessions
        self._candidates = candidates
        self._signs: dict[str, _Signs] = {}  # by transcript

    def newest(self, look: Look, marker: Marker, record: OwnerRecord | None) -> Claim | None:
        everyone = self._candidates.all
        if len(self._signs) > 2 * len(everyone):
            self._signs = {each.path: self._signs[each.path] for each in everyone if each.path in self._signs}
        best = None
        if record and record.transcript:
            best = next(Claim(record.at, each) for each in everyone if each.id == session_of(record.transcript))
        for session in everyone:
            if best and session.written < best.at - WRITE_DELAY:  # no transcript from here on holds anything later
                break
            at = self._taken_up_at(look, marker, session)
            if at and (best is None or at > best.at) and self._is_its_own(look, session):
                best = Claim(at, session)
        if marker.on_call:
            return max(self._with_monitor_holders(look, marker, best), default=None)
        return best

    def _signs_of(self, marker: Marker, session: SessionMarker) -> _Signs:
        signs = self._signs.get(session.path) or self._signs.setdefault(session.path, _Signs(session.path))
        read = (session.written, marker.activated)
        if signs.read == read and session.id not in self._candidates.live:
            return signs
        # Once a transcript has been read well past the loop's start, nothing can be added about that moment.
        began = marker.activated or 0
        is_settled = signs.read is not None and signs.read[1] == began and signs.read[0] > began + WRITE_DELAY
        if not is_settled:
            signs.wrote_marker = 0 < began <= session.written + WRITE_DELAY and wrote_marker_at(session.path, began)
        signs.read = read
        signs.last_wake = signs.wakes.last()
        signs.monitors = None
        return signs

    def _taken_up_at(self, look: Look, marker: Marker, session: SessionMarker) -> float:
        """0 if it never was. What a session did for an earlier loop counts only while that will still wake it."""
        began = marker.activated or 0
        is_live = session.id in self._candidates.live
        if session.written < began - WRITE_DELAY and not is_live:
            return 0
        signs = self._signs_of(marker, session)
        if signs.last_wake >= began:
            return signs.last_wake
        if signs.wrote_marker:
            return began
        if signs.last_wake and self._is_still_armed(look, session):
            return signs.last_wake
        return 0

    def _is_still_armed(self, look: Look, session: SessionMarker) -> bool:
        seen = self._sessions.glance(look, session.path, Needs(jobs=True))
        if seen.wake and seen.wake.outcome is WakeOutcome.PENDING and has_tag(seen.wake.prompt):
            return True
        return any(has_tag(job.prompt) for job in seen.jobs)

    def _is_its_own(self, look: Look, session: SessionMarker) -> bool:
        """Whether its signs are more than those that a fork has copied, and it is in use."""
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
        floor = best.at if best else marker.activated or 0
        live = self._candidates.live
        since = [each for each in self._candidates.all if each.written >= floor or each.id in live]
        held = {each: tasks for each in since if (tasks := self._monitors(look, marker, each))}
        if best:
            yield best
            names = _names(self._monitors(look, marker, best.session))
        else:
            names = set.intersection(*map(_names, held.values())) if held else set()
        for session, tasks in held.items():
            starts = [task.started for task in tasks if task.script or task.description in names]
            if starts and self._is_its_own(look, session):
                yield Claim(max(starts), session)

    def _monitors(self, look: Look, marker: Marker, session: SessionMarker) -> list[Task]:
        signs = self._signs_of(marker, session)
        if signs.monitors is None:
            seen = self._sessions.glance(look, session.path, Needs(tasks_since=0))
            signs.monitors = [task for task in (*seen.tasks, *seen.finished) if task.kind is TaskKind.MONITOR]
        return signs.monitors


def _names(tasks: list[Task]) -> set[str]:
    return {task.description for task in tasks}
