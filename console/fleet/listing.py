"""From every agent's status to the list that is shown."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from console.fleet.routes import ProbedHome
from console.judge.findings.collaboration import standings
from console.model.activity import OtherSession
from console.model.forum import Board
from console.model.session import Session
from console.model.settings import AgentSettings
from console.model.status import AgentStatus
from console.model.text import has_tag
from console.model.verdict import State
from console.sources.claude.transcript.loop_evidence import runs_plain_loop

_LAST_TURN = 600  # an ended loop may arm once more before it finds its marker gone


def without_doubles(statuses: list[AgentStatus]) -> list[AgentStatus]:
    """Leaves out agents that were dismissed, and plain loops whose session is another listed agent's loop."""
    claims = _claims(statuses)
    return [
        each
        for each in statuses
        if not (is_dismissed(each) or (each.seen.found_by_sweep and _is_claimed(each, claims)))
    ]


def claimants(statuses: list[AgentStatus], listed: list[AgentStatus]) -> set[str]:
    """The keys of the listed agents that stand for any of these plain loops."""
    claims = _claims(listed)
    return {
        claims[_session_of(each)].key for each in statuses if each.seen.found_by_sweep and _is_claimed(each, claims)
    }


def _claims(statuses: list[AgentStatus]) -> dict[tuple[str, str], AgentStatus]:
    return {_session_of(each): each for each in statuses if each.seen.session and not each.seen.found_by_sweep}


def is_dismissed(status: AgentStatus) -> bool:
    if status.seen.blind and status.seen.blind.vanished:
        return not status.memory.running_as
    return status.seen.found_by_sweep and status.memory.end is not None


def _session_of(status: AgentStatus) -> tuple[str, str]:
    host = status.home_key.partition(":")[0]
    return host, status.seen.session.id if status.seen.session else status.seen.member


def _is_claimed(plain: AgentStatus, claims: Mapping[tuple[str, str], AgentStatus]) -> bool:
    """A home that has no loop, or is not known to be that session's, cannot hide one that it runs by itself."""
    claimant = claims.get(_session_of(plain))
    session = plain.seen.session
    if claimant is None:
        return False
    if claimant.seen.ownership.guessed and session and _paces_itself(session):
        return False
    if claimant.verdict.state is not State.OFF or session is None:
        return True
    return not plain.goal and _armed_only_for(claimant, session)


def _armed_only_for(claimant: AgentStatus, session: Session) -> bool:
    """Whether all that the session has armed belongs to this loop, which has ended."""
    arms = [(job.prompt, job.created) for job in session.jobs]
    if session.wake:
        arms.append((session.wake.prompt, session.wake.armed_at))
    ended = claimant.memory.end.at + _LAST_TURN if claimant.memory.end else 0
    return bool(arms) and all(has_tag(prompt) or at <= ended for prompt, at in arms)


def _paces_itself(session: Session) -> bool:
    return runs_plain_loop(session) or any(job.recurring for job in session.jobs)


def other_sessions(homes: Iterable[ProbedHome], statuses: list[AgentStatus]) -> list[OtherSession]:
    """Without those in which another home's agent runs its loop. Any that wait for a person come first."""
    found = {(home.key.partition(":")[0], each.id): (home, each) for home in homes for each in home.sessions}
    for status in statuses if found else ():
        if status.verdict.state is not State.OFF:
            host, session = _session_of(status)
            for each in (session, *(client.session for client in status.seen.clients)):
                found.pop((host, each), None)
    sessions = [
        replace(each, name=f"{each.name}@{where}") if (where := home.agent.host or home.agent.user) else each
        for home, each in found.values()
    ]
    return sorted(sessions, key=lambda each: (not each.waits, each.name.casefold(), each.id))


def with_forum(
    statuses: list[AgentStatus], board: Board, settings_of: Callable[[AgentStatus], AgentSettings]
) -> list[AgentStatus]:
    """With what the forum adds."""
    by_key = {status.key: status for status in statuses}
    for status, standing, found in standings(statuses, board):
        silence = settings_of(status).silence
        heard = tuple(finding for finding in found if finding.code not in silence)
        by_key[status.key] = replace(status, standing=standing, findings=status.findings + heard)
    return list(by_key.values())


def worst_first(status: AgentStatus) -> tuple[int, str]:
    return status.verdict.state.rank, status.name.casefold()
