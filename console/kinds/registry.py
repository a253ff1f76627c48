"""Every kind of loop. A kind's code is loaded when it is first needed, so that a fleet pays only for its own kinds."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from console.judge.alerting import unattended
from console.judge.judging import judge_by
from console.kinds.kind import LoopKind
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus
from console.sources import homes
from console.sources.source import Source


class Registration(NamedTuple):
    module: str  # which has the `LoopKind`, as KIND
    claims: Callable[[str], bool]  # whether a folder is a home of such loops


# Where two would claim a home, the earlier one gets it.
KINDS = {
    "run": Registration("console.kinds.run", homes.is_folder_of_runs),
    "aspirations": Registration("console.kinds.aspirations", homes.is_aspirations_project),
    "claude": Registration("console.kinds.plain", homes.is_claude_folder),
    "goal": Registration("console.kinds.goal", homes.is_claude_folder),
    "ralph": Registration("console.kinds.ralph", homes.is_claude_folder),
    "engram": Registration("console.kinds.engram", homes.is_engram_home),
    "codex": Registration("console.kinds.codex", homes.is_engram_home),
    "codex-goal": Registration("console.kinds.codex_goal", homes.is_codex_home),
}
USUAL_KIND = "engram"  # for a home that has never been seen into, and for a screen with no agents


@cache
def kind_named(name: str) -> LoopKind:
    kind: LoopKind = import_module(KINDS[name].module).KIND
    return kind


def every_kind() -> list[LoopKind]:
    return [kind_named(name) for name in KINDS]


def kind_of(seen: Observation) -> LoopKind:
    return kind_named(seen.kind)


def source_that_claims(home: str) -> type[Source] | None:
    for name, registration in KINDS.items():
        if registration.claims(home):
            return kind_named(name).source
    return None


def judge(seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float) -> AgentStatus:
    return judge_by(kind_of(seen).rules, seen, memory, agent, limits, now)


def next_try(status: AgentStatus, agent: AgentSettings, now: float) -> unattended.NextTry | None:
    """None if `auto_revive` has nothing to do with this agent as it is."""
    why_not = kind_of(status.seen).left_to_a_person
    if why_not is None:
        return None
    return unattended.next_try(status, why_not, agent, now)
