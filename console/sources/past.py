"""Where each kind of loop keeps its past, and what that cannot tell."""

from collections.abc import Callable
from typing import NamedTuple

from console.host.files import Look
from console.model.observation import Observation
from console.model.session import Session
from console.model.text import has_tag
from console.sources.claude.transcript import history as claude_history
from console.sources.claude.transcript.ends import closing, opening
from console.sources.claude.transcript.following import Transcript
from console.sources.codex import history as codex_history
from console.sources.engram.session_markers import read_sessions
from console.sources.history_request import HistoryRequest

MOST_RESTARTS = 32


class PastSource(NamedTuple):
    tell: Callable[[HistoryRequest], list[str]]  # returns what its files cannot tell, as sentences
    files: Callable[[Observation, Session], list[str]]


def _earlier_sessions(seen: Observation, first: str, since: float) -> list[str]:
    """An ENGRAM loop outlives its sessions: a new client takes it up from the marker. Oldest first."""
    began = opening(first).at or 0
    if seen.marker is None or began <= since:
        return []
    look = Look(0)
    found: list[str] = []
    for session in read_sessions(look, seen.home):
        if session.path != first and _ran_the_loop_before(look, session.path, began):
            found.insert(0, session.path)
            began = opening(session.path).at or 0
        if began <= since or len(found) == MOST_RESTARTS:
            break
    return found


def _ran_the_loop_before(look: Look, path: str, moment: float) -> bool:
    last_at = closing(path).at
    if not last_at or last_at > moment:
        return False
    wake = Transcript(path).read(look).wake
    return wake is not None and has_tag(wake.prompt)


def _claude_files(seen: Observation, session: Session) -> list[str]:
    paths = claude_history.transcripts_of(session)
    return [*_earlier_sessions(seen, paths[0], 0), *paths]


def _claude(request: HistoryRequest) -> list[str]:
    first = claude_history.transcripts_of(request.session)[0]
    return claude_history.tell_history(request, _earlier_sessions(request.seen, first, request.since))


def _aspirations(request: HistoryRequest) -> list[str]:
    caveat = "Its past deaths are known only from the journal, and its wakes and tokens only for its present runner."
    return [caveat, *claude_history.tell_history(request)]


def _codex(request: HistoryRequest) -> list[str]:
    codex_history.tell_history(request)
    return [
        "Codex does not record what began a turn, so each counts as a wake.",
        "Without the journal, a past death is a silence longer than its cadence, and a past prompt is not seen.",
    ]


def _codex_goal(request: HistoryRequest) -> list[str]:
    codex_history.tell_history(request)
    return [
        "Without the journal, a past prompt is not seen, and neither is an earlier goal of the same thread.",
    ]


CLAUDE_CODE_PAST = PastSource(_claude, _claude_files)
ASPIRATIONS_PAST = PastSource(_aspirations, _claude_files)
CODEX_PAST = PastSource(_codex, lambda _, session: [session.path])
CODEX_GOAL_PAST = PastSource(_codex_goal, lambda _, session: [session.path])
