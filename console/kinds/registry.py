"""Every kind of loop."""

from console.judge.alerting import unattended
from console.judge.judging import judge_by
from console.kinds import aspirations, codex, codex_goal, engram, goal, plain, ralph, run
from console.kinds.kind import LoopKind
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus
from console.sources.source import Source

# Where two sources would claim a home, the earlier one gets it.
KINDS: dict[str, LoopKind] = {
    kind.name: kind
    for kind in (
        run.KIND,
        aspirations.KIND,
        plain.KIND,
        goal.KIND,
        ralph.KIND,
        engram.KIND,
        codex.KIND,
        codex_goal.KIND,
    )
}
USUAL_KIND = engram.KIND  # for a home that has never been seen into, and for a screen with no agents


def kind_of(seen: Observation) -> LoopKind:
    return KINDS[seen.kind]


def source_that_claims(home: str) -> type[Source] | None:
    for kind in KINDS.values():
        if kind.source.claims(home):
            return kind.source
    return None


def judge(seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float) -> AgentStatus:
    return judge_by(kind_of(seen).rules, seen, memory, agent, limits, now)


def next_try(status: AgentStatus, agent: AgentSettings, now: float) -> unattended.NextTry | None:
    """None if `auto_revive` has nothing to do with this agent as it is."""
    why_not = kind_of(status.seen).left_to_a_person
    if why_not is None:
        return None
    return unattended.next_try(status, why_not, agent, now)
