"""One agent's status at one moment: its verdict, its findings, and the facts that its panels show."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.judge.case import Case, RuleSet, first_verdict
from console.judge.findings import checks, monitors, quota
from console.judge.kinds import aspirations, codex, engram, plain
from console.judge.rules import lost_sight
from console.model.keys import Action
from console.model.memory import Memory
from console.model.observation import Kind, Observation
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus
from console.model.verdict import Code, Finding, State, Verdict

SKEW_WORTH_SAYING = 120
RULE_SETS: dict[Kind, RuleSet] = {
    Kind.ENGRAM: engram.RULES,
    Kind.CODEX: codex.RULES,
    Kind.ASPIRATIONS: aspirations.RULES,
    Kind.CLAUDE: plain.RULES,
}


def judge(seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float) -> AgentStatus:
    case = Case(seen, memory, agent, limits, now)
    kind = RULE_SETS[seen.kind]
    verdict = first_verdict(case, kind)
    if verdict.state is State.DEAD and checks.stranded(case):
        verdict = replace(
            verdict, advice="End it: sleep ended this loop and left its marker behind.", remedy=Action.END
        )
    verdict = lost_sight.allowing_for_it(case, verdict)
    all_checks = (*kind.checks, quota.pace, _clock_skew)
    found = (finding for check in all_checks for finding in check(case, verdict))
    return AgentStatus(
        seen=seen,
        memory=memory,
        verdict=verdict,
        findings=tuple(finding for finding in found if finding.code not in agent.silence),
        turn=case.run.turn_state,
        client=case.run.client,
        wake=kind.wake(case),
        gate=case.gate,
        tasks=kind.tasks(case),
        monitors=monitors.assess(case),
        steward=checks.steward_of(case),
        drowsiness=checks.drowsiness_of(case),
        holds_until=case.moment.next_change,
    )


def _clock_skew(case: Case, _: Verdict) -> Iterator[Finding]:
    if abs(case.seen.skew) > SKEW_WORTH_SAYING:
        yield Finding(Code.CLOCK_SKEW, f"Its host's clock is {case.seen.skew:+.0f} s from ours; we allow for that.")
