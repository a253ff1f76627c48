"""An ENGRAM loop on Codex. The rules at the foot of this file are tried in order; the first to answer wins."""

from collections.abc import Iterator

from console.judge import client, engram, findings
from console.judge.case import Case, RuleSet, verdict
from console.model.base import Evidence
from console.model.session import Wake, WakeSource
from console.model.verdict import Cause, Code, Finding, State, Verdict

SILENT_BRIDGE = 60  # it writes its status every 2 s
_DOWN = ("stopping", "stopped")
_TROUBLE = ("waiting_for_thread", "waiting_for_umwelt", "wake_failed", "cycle_failed")


def no_marker(case: Case) -> Verdict | None:
    if case.marker is None or case.marker.declared:
        return None
    turn, ended = case.run.open_turn, engram.ended_at(case)
    if turn and ended and turn.started <= ended:
        summary = "The loop has ended; the turn that was running goes on."
        return client.hung_turn(case) or verdict(State.STOPPING, None, ended, summary=summary)
    return engram.off(case)


def bridge_state(case: Case) -> Verdict | None:
    if (bridge := case.seen.bridge) is None:
        return None
    status = Evidence(bridge.path, f"the bridge's last status: {bridge.mode or 'none'} {bridge.detail}".strip())
    if bridge.pid is None or bridge.mode in _DOWN or bridge.cycled is None:
        since = bridge.cycled or (case.marker and case.marker.written)
        return verdict(
            State.DEAD, Cause.BRIDGE_DOWN, since, status, detail="" if bridge.pid else "Its process is gone."
        )
    if case.lapsed(bridge.cycled + SILENT_BRIDGE):
        detail = "Its process is there, and has stopped cycling."
        return verdict(State.DEAD, Cause.BRIDGE_DOWN, bridge.cycled, status, detail=detail)
    if bridge.mode in _TROUBLE:
        return verdict(State.STUCK, Cause.BRIDGE_TROUBLE, None, status, detail=f"It reports {bridge.mode}.")
    if bridge.mode == "waiting_for_idle" and not case.run.last_turn:
        return verdict(State.WORKING, None, None, status, summary="The bridge is waiting for a running turn to end.")
    return None


def api_error(case: Case) -> Verdict | None:
    return client.failed_turn(case, next_wake(case))


def timer(case: Case) -> Verdict | None:
    bridge, marker, turn = case.seen.bridge, case.marker, case.run.last_turn
    if not (bridge and marker):
        return None
    if marker.on_call:
        return verdict(State.ON_CALL, None, engram.last_sign(case), summary="No timer is used; a message will wake it.")
    if bridge.timer is None:
        return None
    evidence, due = Evidence(marker.path, f"a loop is declared; its timer is {bridge.timer.unit}"), bridge.timer.next
    if due is None:
        if not case.passed((bridge.timer.last or 0) + SILENT_BRIDGE):  # while its service runs, a timer has no next
            return None
        summary = "Its heartbeat timer is not running."
        advice = f"As the agent, run: systemctl --user start {bridge.timer.unit}"
        return verdict(
            State.DEAD, Cause.NO_REARM, engram.last_sign(case), evidence, summary=summary, advice=advice, remedy=None
        )
    fired = bridge.timer.last
    if (
        turn
        and fired
        and fired > engram.last_sign(case) + 2 * marker.cadence
        and case.lapsed(fired + client.SETTLE * 30)
    ):
        doubt = "codex-wake/watcher.log shows whether the timer's messages are delivered."
        summary = "Its timer keeps firing, and no turn follows."
        return verdict(State.DEAD, Cause.SILENT, turn.last_at + marker.cadence, evidence, summary=summary, doubt=doubt)
    if case.lapsed(due + case.limits.grace):
        return verdict(State.LATE, Cause.WAKE_OVERDUE, due, evidence)
    return verdict(
        State.SLEEPING, None, engram.last_sign(case), evidence, summary="Its timer is armed, and the bridge is up."
    )


def next_wake(case: Case) -> Wake | None:
    bridge, marker = case.seen.bridge, case.marker
    if not (bridge and bridge.pid and marker and marker.declared) or marker.on_call:
        return None
    if bridge.timer:
        return Wake(WakeSource.TIMER, bridge.timer.next, reason=bridge.timer.unit) if bridge.timer.next else None
    return Wake(WakeSource.ESTIMATED, engram.last_sign(case) + marker.cadence)


def threads(case: Case, ruling: Verdict) -> Iterator[Finding]:
    bridge = case.seen.bridge
    if (
        bridge
        and bridge.thread
        and bridge.loop_threads
        and bridge.thread not in bridge.loop_threads
        and ruling.state is not State.OFF
    ):
        yield Finding(
            Code.THREAD_MISMATCH, f"The bridge wakes thread {bridge.thread}; the loop is in {bridge.loop_threads[0]}."
        )
    if bridge and bridge.host_state_saved and ruling.state is State.OFF:
        yield Finding(
            Code.THREAD_MISMATCH,
            "The loop is over, and the bridge is still pinned to its thread; end it to restore the host.",
        )


RULES = RuleSet(
    rules=(
        client.blind,
        engram.unreadable_marker,
        engram.marker_is_back,
        no_marker,
        bridge_state,
        client.hung_turn,
        client.working,
        api_error,
        timer,
        engram.estimate,
    ),
    checks=(findings.marker, threads, findings.slow_cadence, findings.upkeep, findings.sight),
    wake=next_wake,
)
