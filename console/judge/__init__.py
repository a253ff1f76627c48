"""Observation in, report out. Nothing here does I/O or reads a clock."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.judge import aspirations, codex, engram, findings, lost_sight, monitors, plain, quota
from console.judge.case import Case, RuleSet, first_verdict
from console.model.keys import Action
from console.model.memory import Memory
from console.model.observation import Kind, Observation
from console.model.report import Report
from console.model.settings import AgentSettings, Limits
from console.model.verdict import Code, Finding, State, Verdict

SKEW_WORTH_SAYING = 120
RULE_SETS: dict[Kind, RuleSet] = {
    Kind.ENGRAM: engram.RULES,
    Kind.CODEX: codex.RULES,
    Kind.ASPIRATIONS: aspirations.RULES,
    Kind.CLAUDE: plain.RULES,
}


def judge(seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float) -> Report:
    case = Case(seen, memory, agent, limits, now)
    kind = RULE_SETS[seen.kind]
    ruling = first_verdict(case, kind)
    if ruling.state is State.DEAD and findings.stranded(case):
        ruling = replace(ruling, advice="End it: sleep ended this loop and left its marker behind.", remedy=Action.END)
    ruling = lost_sight.allowing_for_it(case, ruling)
    checks = (*kind.checks, quota.pace, _clock_skew)
    found = (finding for check in checks for finding in check(case, ruling))
    return Report(
        seen=seen,
        memory=memory,
        verdict=ruling,
        findings=tuple(finding for finding in found if finding.code not in agent.silence),
        turn=case.run.turn_state,
        client=case.run.client,
        wake=kind.wake(case),
        gate=case.gate,
        tasks=kind.tasks(case),
        monitors=monitors.assess(case),
        steward=findings.steward_of(case),
        drowsiness=findings.drowsiness_of(case),
        holds_until=case.moment.next_change,
    )


def _clock_skew(case: Case, _: Verdict) -> Iterator[Finding]:
    if abs(case.seen.skew) > SKEW_WORTH_SAYING:
        yield Finding(Code.CLOCK_SKEW, f"Its host's clock is {case.seen.skew:+.0f} s from ours; we allow for that.")
