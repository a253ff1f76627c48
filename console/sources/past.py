"""Where each kind of loop keeps its past, and what that cannot tell."""

from collections.abc import Callable
from typing import NamedTuple

from console.host.files import Look
from console.model.observation import Kind, Observation
from console.model.session import Session
from console.model.text import count, has_tag
from console.sources.claude.edges import closing, opening
from console.sources.claude.history import replay_all, transcripts_of
from console.sources.claude.replay import Listener, Replay
from console.sources.claude.transcript import Transcript
from console.sources.codex.history import replay_rollout
from console.sources.engram.session_markers import read_sessions
from console.sources.meter import Meter

Progress = Callable[[float], None]
MOST_RESTARTS = 32


class Past(NamedTuple):
    replay: Callable[[Observation, Session, Listener, Meter, Progress], list[str]]  # returns its caveats
    files: Callable[[Observation, Session], list[str]]
    self_paced: Callable[[Observation], bool]  # whether a turn that ends with no wake is a death


def _earlier_sessions(seen: Observation, first: str, since: float) -> list[str]:
    """An ENGRAM loop outlives its sessions: a new client takes it up from the marker. Oldest first."""
    look, found = Look(0), list[str]()
    began = opening(first).at or 0
    for each in sorted(read_sessions(look, seen.home), reverse=True) if seen.marker and began > since else ():
        if each.path != first and 0 < (closing(each.path).at or 0) <= began:
            wake = Transcript(each.path).read(look).wake
            if wake and has_tag(wake.prompt):
                found.insert(0, each.path)
                began = opening(each.path).at or 0
        if began <= since or len(found) == MOST_RESTARTS:
            break
    return found


def _claude_files(seen: Observation, session: Session) -> list[str]:
    paths, _ = transcripts_of(session)
    return [*_earlier_sessions(seen, paths[0], 0), *paths]


def _claude(seen: Observation, session: Session, listener: Listener, meter: Meter, progress: Progress) -> list[str]:
    paths, gone = transcripts_of(session)
    paths = [*_earlier_sessions(seen, paths[0], meter.since), *paths]
    caveats = [f"{unread}." for unread in replay_all(paths, Replay(seen, listener, meter), meter, progress)]
    if gone and (opening(paths[0]).at or 0) > meter.since:
        caveats.append(f"What it did in {count(gone, 'earlier session')} is unknown: the transcript is gone.")
    if seen.marker and seen.marker.on_call:
        caveats.append("A monitor paces it, so its past deaths are known only from the journal.")
    return caveats


def _aspirations(
    seen: Observation, session: Session, listener: Listener, meter: Meter, progress: Progress
) -> list[str]:
    caveat = "Its past deaths are known only from the journal, and its wakes and tokens only for its present runner."
    return [caveat, *_claude(seen, session, listener, meter, progress)]


def _codex(seen: Observation, session: Session, listener: Listener, meter: Meter, progress: Progress) -> list[str]:
    replay_rollout(session.path, seen.marker, listener, meter, progress)
    return [
        "Codex does not record what began a turn, so each counts as a wake. Other threads' tokens are left out.",
        "Without the journal, a past death is a silence longer than its cadence, and a past prompt is not seen.",
    ]


PASTS = {
    Kind.ENGRAM: Past(_claude, _claude_files, lambda seen: not (seen.marker and seen.marker.on_call)),
    Kind.CLAUDE: Past(_claude, _claude_files, lambda _: True),
    Kind.ASPIRATIONS: Past(_aspirations, _claude_files, lambda _: False),
    Kind.CODEX: Past(_codex, lambda _, session: [session.path], lambda _: True),
}
