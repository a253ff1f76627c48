"""A whole kind of loop, by the recipe in docs/architecture.md: a script that touches a file each minute."""

import os
from collections.abc import Callable

from console.actions.context import ActionContext, Handlers
from console.host.files import Look
from console.host.host import Host
from console.judge.case import Case, RuleSet, make_verdict
from console.judge.rules.blindness import blind
from console.kinds.kind import NO_GATE, NO_STEWARD, NO_UNDO, LoopKind, Support
from console.model.action import EndLoop, Outcome, PlanEnd
from console.model.base import Status
from console.model.engram import Marker
from console.model.observation import Observation
from console.model.settings import Target
from console.model.status import AgentStatus
from console.model.verdict import Cause, State, Verdict
from console.sources.past import PastSource
from console.sources.records import CLAUDE_CODE_RECORDS
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, text

NO_CLIENT = "has no client"


def is_pulse_home(home: str) -> bool:
    return os.path.exists(f"{home}/pulse.conf")


class PulseSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._home = target.home

    def observe(self, look: Look) -> list[Observation]:
        path = f"{self._home}/pulse"
        look.watch(path)
        marker = None
        if os.path.exists(path):
            marker = Marker(path, Status.PRESENT, written=os.path.getmtime(path))
        return [Observation("toy", "pulse", self._home, marker=marker)]


def over(case: Case) -> Verdict | None:
    return make_verdict(State.OFF, None, None) if case.marker is None else None


def beating(case: Case) -> Verdict | None:
    if case.marker is None or case.marker.written is None:
        return None
    due = case.marker.written + 60
    if case.passed(due):
        return make_verdict(State.DEAD, Cause.SILENT, due)
    return make_verdict(State.SLEEPING, None, case.marker.written)


def _end(context: ActionContext, _: EndLoop) -> Outcome:
    os.remove(f"{context.home}/pulse")
    return Outcome("its pulse is gone", ended=True)


def _load_handlers() -> Handlers:
    from console.actions.context import on
    from console.actions.handlers import READING

    return READING | on(PlanEnd, lambda *_: Outcome("its pulse would go")) | on(EndLoop, _end)


def _last_beat(status: AgentStatus, now: float) -> list[Line]:
    marker = status.seen.marker
    return [text(ago(marker.written, now))] if marker and marker.written else []


def _panel(title: str, fill: Callable[[AgentStatus, float], list[Line]] = lambda *_: []) -> Panel:
    return Panel(title, "", "", fill)


KIND = LoopKind(
    name="pulse",
    comes_and_goes=True,
    source=PulseSource,
    rules=RuleSet(rules=(blind, over, beating), checks=(), wake=lambda _: None, as_it_was=lambda *_: None),
    records=lambda _: CLAUDE_CODE_RECORDS,
    past=PastSource(tell=lambda _: [], files=lambda *_: []),
    support=Support(
        attach=NO_CLIENT,
        answer=NO_CLIENT,
        say=NO_CLIENT,
        interrupt=NO_CLIENT,
        revive=NO_CLIENT,
        presence=NO_GATE,
        undo=NO_UNDO,
        steward=NO_STEWARD,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=None,
    panels=(_panel("Pulse", _last_beat), _panel("Two"), _panel("Three"), _panel("Four"), _panel("Five"), _panel("Six")),
)
