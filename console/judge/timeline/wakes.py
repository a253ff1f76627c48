"""The steps that follow the wake: armed, fired, stopped, dropped, and the client's own retry."""

import math

from msgspec.structs import replace

from console.judge.timeline.state import LoopState, Schedule
from console.model import events
from console.model.events import Event, StatedWake
from console.model.session import Origin, SinceLastArm, Turn, Wake, WakeOutcome, WakeSource
from console.model.text import has_tag
from console.model.times import MINUTE

FALLBACK_DELAY = 20 * MINUTE
_EARLIER_STAMP = 5  # a wake that came due this long before a turn's first record was held by that turn


def settle(schedule: Schedule, outcome: WakeOutcome, event: Event) -> None:
    """Says what became of the pending wake, if there is one."""
    if wake := schedule.pending:
        schedule.wake = replace(wake, outcome=outcome, outcome_at=event.at, outcome_offset=event.offset)


def agent_scheduled(schedule: Schedule, at: float) -> None:
    schedule.loop_asked = None
    schedule.scheduled_at = at
    lost = [job.id for job in schedule.jobs.values() if job.carried_at and not job.due]
    for name in lost:
        del schedule.jobs[name]


def _is_one_off(schedule: Schedule, turn: Turn, event: events.WakeArmed) -> bool:
    """An ordinary session may arm one wake to check back on something. That is no loop, until it repeats."""
    if not event.outside_loop or has_tag(event.prompt) or schedule.typed_loop:
        return False
    if turn.origin is Origin.WAKE:
        return False
    last = schedule.wake
    return last is None or last.is_one_off or last.prompt != event.prompt


def _count_untagged_arm(state: LoopState, event: events.WakeArmed) -> None:
    tally = state.tally
    if not tally.is_in_untagged_wake:
        return
    tally.is_in_untagged_wake = False
    tally.untagged_delays.append(event.delay or event.due - event.at)
    if len(tally.untagged_delays) <= 3:
        tally.untagged_since = event.at


def wake_armed(state: LoopState, event: events.WakeArmed) -> None:
    schedule = state.schedule
    turn = state.turn
    if turn is None:
        return
    agent_scheduled(schedule, event.at)
    schedule.wake = Wake(
        WakeSource.RECORDED,
        event.due,
        event.at,
        event.offset,
        event.prompt,
        event.reason,
        event.delay,
        turn_started=None if turn.origin is Origin.UNKNOWN else turn.started,
        is_one_off=_is_one_off(schedule, turn, event),
    )
    for job in list(schedule.jobs.values()):
        if job.created >= turn.started:  # made beside a wake, so it is not what paces the loop
            schedule.jobs[job.id] = replace(job, began_loop=False)
    schedule.is_in_loop = not has_tag(event.prompt) and not event.outside_loop
    schedule.wake_job = ""
    schedule.arm_reply = event.reply
    schedule.newest_paired = bool(event.reply) and event.reply == schedule.list_reply
    schedule.ever_paired |= schedule.newest_paired
    state.tally.no_ops = state.tally.no_ops + 1 if event.no_op else 0
    state.since_last_arm = SinceLastArm()
    _count_untagged_arm(state, event)


def wake_stopped(state: LoopState, event: events.WakeStopped) -> None:
    schedule = state.schedule
    agent_scheduled(schedule, event.at)
    last = schedule.wake
    if last is None:
        prompt = schedule.typed_loop
        last = Wake(WakeSource.RECORDED, event.at, event.at, event.offset, prompt, is_one_off=not prompt)
    schedule.wake = replace(last, outcome=WakeOutcome.STOPPED, outcome_at=event.at, outcome_offset=event.offset)
    state.tally.no_ops = 0


def wake_cancelled(state: LoopState, event: events.WakeCancelled) -> None:
    settle(state.schedule, WakeOutcome.CANCELLED, event)


def arm_rejected(state: LoopState, _: events.ArmRejected) -> None:
    if state.turn:
        state.turn = replace(state.turn, rejected_arm=True)


def no_ops_counted(state: LoopState, event: events.NoOpsCounted) -> None:
    state.tally.no_ops = max(state.tally.no_ops, event.in_a_row)


def wake_stated(schedule: Schedule, stated: StatedWake, event: Event) -> None:
    """The client's own word on the wake is trusted over what we have followed."""
    wake = schedule.pending
    if wake is None:
        schedule.wake = Wake(WakeSource.RECORDED, stated.due, event.at, event.offset, stated.prompt, stated.reason)
    elif wake.due != stated.due:
        schedule.wake = replace(wake, due=stated.due, slack=0)


def fall_back(schedule: Schedule, event: Event) -> None:
    """After a wake's turn has failed, the client arms the same prompt again, once, and records nothing."""
    wake = schedule.wake
    if wake is None or wake.outcome is not WakeOutcome.FIRED or wake.source is not WakeSource.RECORDED:
        return
    due = math.ceil((event.at + FALLBACK_DELAY) / MINUTE) * MINUTE
    schedule.wake = Wake(
        WakeSource.FALLBACK,
        due,
        event.at,
        event.offset,
        wake.prompt,
        turn_started=wake.turn_started,
        is_one_off=wake.is_one_off,
    )


def hold_through(schedule: Schedule, turn: Turn) -> None:
    """A wake that comes due during a turn fires when the turn ends."""
    wake = schedule.pending
    if wake and turn.started - _EARLIER_STAMP <= wake.due + wake.slack < turn.last_at:
        schedule.wake = replace(wake, slack=turn.last_at - wake.due)
