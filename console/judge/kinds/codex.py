"""An ENGRAM loop on Codex. The rules at the foot of this file are tried in order; the first to answer wins."""

import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from console.judge.case import Case, Rule, RuleSet, Sight, make_verdict
from console.judge.findings import checks, stagnation
from console.judge.kinds import engram
from console.judge.rules import blindness, codex, errors, runaway
from console.model.base import Evidence, Status
from console.model.codex import Bridge, CodexThreadState, Daemon, Timer
from console.model.history import LineKind, StoryLine
from console.model.keys import Action
from console.model.observation import Observation
from console.model.session import Wake, WakeSource
from console.model.status import AgentStatus
from console.model.times import MINUTE
from console.model.verdict import Cause, Code, Finding, State, Verdict

SILENT_BRIDGE = 60  # it writes its status every 2 s
TIMER_ACCURACY = MINUTE  # how late systemd may fire a timer, by default
DELIVERY_TIME = 30  # from a firing to the turn that it opens
_DOWN = ("stopping", "stopped")
_TROUBLE = ("waiting_for_thread", "waiting_for_umwelt", "wake_failed", "cycle_failed")
_NEXT_HEARTBEAT = "The next heartbeat tries again."


def _with_bridge(rule: Callable[[Case, Bridge], Verdict | None]) -> Rule:
    return lambda case: case.seen.bridge and rule(case, case.seen.bridge)


def no_marker(case: Case) -> Verdict | None:
    if case.marker is None or case.marker.declared:
        return None
    turn = case.loop.open_turn
    ended = engram.ended_at(case)
    if turn and ended and turn.started <= ended:
        summary = "The loop has ended; the turn that was running goes on."
        stopping = make_verdict(State.STOPPING, None, ended, summary=summary)
        return codex.open_prompt(case) or codex.unanswered_call(case) or hung_turn(case) or stopping
    return engram.off(case)


def client_gone(case: Case) -> Verdict | None:
    """Between turns, a running daemon can still open the thread for the bridge."""
    thread = codex.thread_of(case.seen)
    if thread.daemon is Daemon.RUNNING and not thread.cut_short:
        return None
    return codex.client_gone(case)


def bridge_state(case: Case, bridge: Bridge) -> Verdict | None:
    status = Evidence(bridge.path, f"the bridge's last status: {bridge.mode or 'none'} {bridge.detail}".strip())
    if bridge.pid is None or bridge.mode in _DOWN or bridge.cycled is None:
        since = bridge.cycled or (case.marker and case.marker.written)
        detail = "" if bridge.pid else "Its process is gone."
        return make_verdict(State.DEAD, Cause.BRIDGE_DOWN, since, status, detail=detail)
    if case.lapsed(bridge.cycled + SILENT_BRIDGE):
        detail = "Its process is there, and has stopped cycling."
        return make_verdict(State.DEAD, Cause.BRIDGE_DOWN, bridge.cycled, status, detail=detail)
    if bridge.mode in _TROUBLE:
        return make_verdict(State.STUCK, Cause.BRIDGE_TROUBLE, None, status, detail=f"It reports {bridge.mode}.")
    if bridge.mode == "waiting_for_idle" and not case.loop.last_turn:
        return make_verdict(
            State.WORKING, None, None, status, summary="The bridge is waiting for a running turn to end."
        )
    return None


def hung_turn(case: Case) -> Verdict | None:
    return codex.hung_turn(case, "The next heartbeat starts another turn.")


def failing(case: Case) -> Verdict | None:
    """Each heartbeat tries again. That is not work, and changes nothing until the model answers."""
    failures = case.loop.session.failures if case.loop.session else None
    if failures is None or (case.loop.open_turn and case.loop.open_turn.replied):
        return None
    error = failures.error
    if blocked := codex.error_for_a_person(case, error, failures.since, failures.offset, _NEXT_HEARTBEAT):
        return blocked
    may_reset = error.resets_at and failures.last_at < error.resets_at + case.limits.grace
    if failures.count < errors.FAILURES_TO_BE_STUCK or may_reset:
        return None
    return make_verdict(
        State.STUCK,
        Cause.API_ERROR,
        failures.since,
        case.loop.at(failures.offset, error.text),
        summary=f"Its last {failures.count} turns each ended in an API error.",
        detail=codex.what_codex_said(case, error),
        advice=f"Mend what the error names. {_NEXT_HEARTBEAT}",
        remedy=None,
    )


def units_to_start(timer: Timer) -> tuple[str, ...]:
    """A loop's timer counts from its service's last start, so starting the timer alone may arm nothing."""
    service = timer.service or f"{timer.unit.removesuffix('.timer')}.service"
    return (service,) if timer.state == "elapsed" else (timer.unit, service)


def _start_advice(timer: Timer) -> str:
    if not timer.unit:
        return "Install its codex-loop-heartbeat timer and service, then have the agent arm the loop again."
    return f"Revive it, or as the agent, run: systemctl --user start {' '.join(units_to_start(timer))}"


def _is_firing(case: Case, timer: Timer) -> bool:
    """While its service runs, a timer has no next time."""
    if timer.state:
        return timer.state in ("running", "waiting")
    return not case.passed((timer.last or 0) + DELIVERY_TIME)


def _timer_evidence(case: Case, timer: Timer) -> Evidence | None:
    return case.marker and Evidence(case.marker.path, f"a loop is declared; its timer is {timer.unit or 'missing'}")


def _pacing_timer(case: Case, bridge: Bridge) -> Timer | None:
    return bridge.timer if case.marker and not case.marker.on_call else None


def timer_stopped(case: Case, bridge: Bridge) -> Verdict | None:
    timer = _pacing_timer(case, bridge)
    if timer is None or timer.next or _is_firing(case, timer):
        return None
    if not timer.unit:
        summary = "systemd has no heartbeat timer for it."
    elif timer.state == "elapsed":
        summary = "Its heartbeat timer is active, but has elapsed and will never fire."
    else:
        summary = "Its heartbeat timer is not running."
    return make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        engram.last_sign(case),
        _timer_evidence(case, timer),
        summary=summary,
        advice=_start_advice(timer),
        remedy=Action.REVIVE if timer.unit else None,
    )


def _first_unanswered(case: Case, bridge: Bridge, timer: Timer) -> float | None:
    """The first firing since its last sign of life. Those before we watched are worked out from the period."""
    sign = engram.last_sign(case)
    if case.marker is None or timer.last is None or timer.last <= sign:
        return None
    period = timer.next - timer.last if timer.next and timer.next > timer.last else case.marker.cadence
    lateness = min(TIMER_ACCURACY, period / 4)
    watched = bridge.unanswered if bridge.unanswered and bridge.unanswered > sign else timer.last
    earlier = max((watched - sign - lateness) // period, 0)
    return watched - earlier * period


def no_turn_follows(case: Case, bridge: Bridge) -> Verdict | None:
    timer = _pacing_timer(case, bridge)
    if timer is None or (fired := _first_unanswered(case, bridge, timer)) is None:
        return None
    if case.loop.session is None:  # with no rollout, only the marker can show a turn
        return engram.estimate(case) if case.lapsed(fired + case.limits.grace) else None
    evidence = _timer_evidence(case, timer)
    if case.lapsed(fired + case.limits.grace):
        return make_verdict(
            State.DEAD,
            Cause.SILENT,
            fired,
            evidence,
            summary="Its timer fires, and no turn follows.",
            advice="As the agent, read the heartbeat service's log with journalctl --user, and codex-wake/watcher.log.",
            remedy=None,
            doubt="codex-wake/watcher.log shows whether the timer's messages are delivered.",
        )
    if case.lapsed(fired + DELIVERY_TIME):
        return make_verdict(
            State.LATE, Cause.WAKE_OVERDUE, fired, evidence, summary="Its timer fired, and no turn has begun."
        )
    return None


def api_error(case: Case) -> Verdict | None:
    """With a timer, another try is always coming."""
    wake = next_wake(case)
    timer = case.seen.bridge and case.seen.bridge.timer
    if wake is None and timer and _is_firing(case, timer):
        wake = Wake(WakeSource.TIMER, case.now)
    failure = errors.failed_turn(case, wake)
    if failure and failure.state is State.DEAD:
        return codex.on_codex(failure, remedy=Action.REVIVE)
    return failure and codex.on_codex(failure)


def waiting(case: Case, bridge: Bridge) -> Verdict | None:
    since = engram.last_sign(case)
    timer = bridge.timer
    thread = codex.thread_of(case.seen)
    detail = doubt = ""
    if thread.unheld:
        detail = "Codex's daemon runs, and does not have its thread open."
        doubt = "A turn follows only if the bridge has the daemon open the thread again. Revive it to be sure."
    if case.marker and case.marker.on_call:
        summary = "No timer is used; a message will wake it."
        return make_verdict(State.ON_CALL, None, since, summary=summary, detail=detail, doubt=doubt)
    if timer is None:
        return None
    evidence = _timer_evidence(case, timer)
    if timer.next and case.lapsed(timer.next + case.limits.grace):
        return make_verdict(State.LATE, Cause.WAKE_OVERDUE, timer.next, evidence)
    detail = "Its last turn was cut short when Codex went." if thread.cut_short else detail
    summary = "Its timer is armed, and the bridge is up."
    return make_verdict(State.SLEEPING, None, since, evidence, summary=summary, detail=detail, doubt=doubt)


def next_wake(case: Case) -> Wake | None:
    bridge = case.seen.bridge
    marker = case.marker
    if not (bridge and bridge.pid and marker and marker.declared) or marker.on_call:
        return None
    if bridge.timer:
        return Wake(WakeSource.TIMER, bridge.timer.next, reason=bridge.timer.unit) if bridge.timer.next else None
    return Wake(WakeSource.ESTIMATED, engram.last_sign(case) + marker.cadence)


def threads(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if (bridge := case.seen.bridge) is None:
        return
    if verdict.state is State.OFF:
        if bridge.host_state_saved:
            summary = "The loop is over, and the bridge is still pinned to its thread; end it to restore the host."
            yield Finding(Code.THREAD_MISMATCH, summary)
    elif bridge.thread and bridge.loop_threads and bridge.thread not in bridge.loop_threads:
        summary = f"The bridge wakes thread {bridge.thread}; the loop is in {bridge.loop_threads[0]}."
        yield Finding(Code.THREAD_MISMATCH, summary)


def events(seen: Observation) -> Iterator[StoryLine]:
    if (bridge := seen.bridge) and bridge.cycled:
        yield StoryLine(bridge.cycled, LineKind.MARKER, f"the bridge's last cycle: {bridge.mode}", bridge.path, line=1)


def sight(seen: Observation) -> Sight:
    if (bridge := seen.bridge) is None:
        return Sight()
    return Sight(
        seen=("the bridge", "the timer") if bridge.timer else ("the bridge",),
        missing=(f"no timer, as {bridge.no_timer}",) if bridge.no_timer else (),
        clients=codex.clients(seen),
    )


def as_it_was(seen: Observation, at: float) -> Observation | None:
    """Nothing records the bridge or the timer. So the bridge is taken to be up, and the timer to keep the cadence."""
    if seen.marker is None or seen.session is None or seen.session.turn is None:
        return None
    cadence = seen.marker.cadence
    due = max(seen.session.turn.last_at, seen.marker.activated or 0) + cadence
    timer = Timer("", due) if at < due else Timer("", max(due + cadence, at), last=due)
    is_held = any(client.alive for client in seen.clients)
    thread = CodexThreadState(pid=1) if is_held else CodexThreadState(unheld=True, cut_short=True)
    bridge = Bridge("", pid=1, cycled=math.inf, timer=timer, unanswered=timer.last)
    return replace(seen, bridge=bridge, codex_thread=thread, prompt=None, clients=(), registry=Status.ABSENT)


def left_to_a_person(status: AgentStatus) -> str:
    if status.verdict.cause is Cause.NO_REARM:
        return "its timer was stopped, perhaps on purpose"
    return codex.why_its_going_stands(status.seen)


RULES = RuleSet(
    rules=(
        blindness.blind,
        engram.unreadable_marker,
        engram.marker_is_back,
        no_marker,
        codex.spinning,
        client_gone,
        codex.client_stopped,
        _with_bridge(bridge_state),
        runaway.has_overspent,
        codex.open_prompt,
        codex.unanswered_call,
        codex.compacting_in_circles,
        hung_turn,
        failing,
        codex.working,
        _with_bridge(timer_stopped),
        _with_bridge(no_turn_follows),
        api_error,
        _with_bridge(waiting),
        engram.estimate,
    ),
    checks=(checks.marker, threads, checks.slow_cadence, checks.upkeep, stagnation.findings, checks.sight),
    wake=next_wake,
    as_it_was=as_it_was,
    events=events,
    sight=sight,
    out_of_reach=codex.out_of_reach,
)
