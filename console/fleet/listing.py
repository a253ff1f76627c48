"""From every agent's report to the list that is shown."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from console.fleet.routes import ProbedHome
from console.judge.together import together
from console.model.activity import OtherSession
from console.model.forum import Board
from console.model.report import Report
from console.model.session import Session
from console.model.settings import AgentSettings
from console.model.text import has_tag
from console.model.verdict import State
from console.sources.claude.loop_signs import runs_plain_loop

_LAST_TURN = 600  # an ended loop may arm once more before it finds its marker gone


def without_doubles(reports: list[Report]) -> list[Report]:
    """Leaves out agents that were dismissed, and plain loops whose session is another listed agent's loop."""
    claims = _claims(reports)
    return [each for each in reports if not (is_dismissed(each) or (each.seen.unclaimed and _is_claimed(each, claims)))]


def claimants(reports: list[Report], listed: list[Report]) -> set[str]:
    """The keys of the listed agents that stand for any of these plain loops."""
    claims = _claims(listed)
    return {claims[_session_of(each)].key for each in reports if each.seen.unclaimed and _is_claimed(each, claims)}


def _claims(reports: list[Report]) -> dict[tuple[str, str], Report]:
    return {_session_of(each): each for each in reports if each.seen.session and not each.seen.unclaimed}


def is_dismissed(report: Report) -> bool:
    if report.seen.blind and report.seen.blind.vanished:
        return not report.memory.running_as
    return report.seen.unclaimed and report.memory.end is not None


def _session_of(report: Report) -> tuple[str, str]:
    host = report.home_key.partition(":")[0]
    return host, report.seen.session.id if report.seen.session else report.seen.member


def _is_claimed(plain: Report, claims: Mapping[tuple[str, str], Report]) -> bool:
    """A home that has no loop, or is not known to be that session's, cannot hide one that it runs by itself."""
    claimant, session = claims.get(_session_of(plain)), plain.seen.session
    if claimant is None:
        return False
    if claimant.seen.ownership.guessed and session and _paces_itself(session):
        return False
    if claimant.verdict.state is not State.OFF or session is None:
        return True
    arms = [(job.prompt, job.created) for job in session.jobs]
    if session.wake:
        arms.append((session.wake.prompt, session.wake.armed_at))
    ended = claimant.memory.end.at + _LAST_TURN if claimant.memory.end else 0
    return bool(arms) and all(has_tag(prompt) or at <= ended for prompt, at in arms)


def _paces_itself(session: Session) -> bool:
    return runs_plain_loop(session) or any(job.recurring for job in session.jobs)


def other_sessions(homes: Iterable[ProbedHome], reports: list[Report]) -> list[OtherSession]:
    """Without those in which another home's agent runs its loop. Any that wait for a person come first."""
    found = {(home.key.partition(":")[0], each.id): (home, each) for home in homes for each in home.sessions}
    for report in reports if found else ():
        if report.verdict.state is not State.OFF:
            host, session = _session_of(report)
            for each in (session, *(client.session for client in report.seen.clients)):
                found.pop((host, each), None)
    sessions = [
        replace(each, name=f"{each.name}@{where}") if (where := home.agent.host or home.agent.user) else each
        for home, each in found.values()
    ]
    return sorted(sessions, key=lambda each: (not each.waits, each.name.casefold(), each.id))


def with_forum(reports: list[Report], board: Board, settings: Mapping[str, AgentSettings]) -> list[Report]:
    """With what the forum adds. `settings` is by home."""
    by_key = {report.key: report for report in reports}
    for report, standing, found in together(reports, board):
        silence = settings.get(report.home_key, AgentSettings()).silence
        heard = tuple(finding for finding in found if finding.code not in silence)
        by_key[report.key] = replace(report, standing=standing, findings=report.findings + heard)
    return list(by_key.values())


def worst_first(report: Report) -> tuple[int, str]:
    return report.verdict.state.rank, report.name.casefold()
