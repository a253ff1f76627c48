"""One agent's status at one moment: its verdict, its findings, and the facts that its panels show."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.judge import reach
from console.judge.case import Case, RuleSet, first_verdict
from console.judge.findings import checks, monitors, quota
from console.judge.rules import lost_sight
from console.model.base import Status
from console.model.keys import Action
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.session import Life, Turn
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus, TurnState
from console.model.verdict import Code, Finding, State, Verdict

SKEW_WORTH_SAYING = 120
_WRITES_SETTLE = 15  # by then, no rule waits for a further record


def judge_by(
    kind: RuleSet, seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float
) -> AgentStatus:
    case = Case(seen, memory, agent, limits, now)
    verdict = first_verdict(case, kind)
    if verdict.state is State.DEAD and checks.stranded(case):
        verdict = replace(
            verdict, advice="End it: sleep ended this loop and left its marker behind.", remedy=Action.END
        )
    verdict = lost_sight.allowing_for_it(case, verdict)
    all_checks = (*kind.checks, quota.pace, _clock_skew)
    found = (finding for check in all_checks for finding in check(case, verdict))
    status = AgentStatus(
        seen=seen,
        memory=memory,
        verdict=verdict,
        findings=tuple(finding for finding in found if finding.code not in agent.silence),
        turn=case.loop.turn_state,
        client=case.loop.client,
        wake=kind.wake(case),
        gate=case.gate,
        tasks=kind.tasks(case),
        monitors=monitors.assess(case),
        steward=checks.steward_of(case),
        drowsiness=checks.drowsiness_of(case),
        holds_until=case.moment.next_change,
        handoff=tuple(kind.handoff(seen)),
    )
    status = reach.with_advice_for(replace(status, out_of_reach=kind.out_of_reach(status)))
    if verdict.state is State.DEAD:
        return replace(status, before_its_client_went=_before_its_client_went(kind, status))
    return status


def _has_lost_its_client(status: AgentStatus, turn: Turn) -> bool:
    """Whether the client that ran this turn has gone, though another may have taken the session up."""
    if status.client is None:
        return status.turn is TurnState.GONE
    return turn.started < status.client.holding_since


def _before_its_client_went(kind: RuleSet, status: AgentStatus) -> Verdict | None:
    turn = status.seen.session.turn if status.seen.session else None
    if turn is None or not _has_lost_its_client(status, turn):
        return None
    clients = tuple(replace(client, life=Life.ALIVE) for client in status.seen.clients if client.life is Life.GONE)
    as_it_was = replace(status.seen, clients=clients[-1:], registry=Status.ABSENT)
    then = max([turn.last_at, *(client.activity_at for client in clients)]) + _WRITES_SETTLE
    return first_verdict(Case(as_it_was, Memory(), AgentSettings(), Limits(), then), kind)


def _clock_skew(case: Case, _: Verdict) -> Iterator[Finding]:
    if abs(case.seen.skew) > SKEW_WORTH_SAYING:
        yield Finding(Code.CLOCK_SKEW, f"Its host's clock is {case.seen.skew:+.0f} s from ours; we allow for that.")
