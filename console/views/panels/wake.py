"""What will wake the loop, and when."""

from console.judge.findings.cadence import band
from console.model.session import Wake, WakeOutcome, WakeSource
from console.model.status import AgentStatus, TurnState
from console.model.times import clock, countdown, span
from console.model.verdict import State
from console.views.fleet import estimated
from console.views.panels.panel import Panel
from console.views.tones import Line, Span, Tone, dotted, muted, text

_SOURCES = {
    WakeSource.RECORDED: "armed",
    WakeSource.FALLBACK: "the client's own retry",
    WakeSource.CRON: "a cron job",
    WakeSource.TIMER: "a systemd timer",
    WakeSource.SLEEP: "the end of a sleep",
    WakeSource.ESTIMATED: "estimated from the marker",
}


def _fill(status: AgentStatus, now: float) -> list[Line]:
    return _armed(status, status.wake, now) if status.wake else _unarmed(status, now)


def _time_left(status: AgentStatus, wake: Wake, now: float) -> Span:
    left = wake.due - now
    tilde = estimated(status)
    if left >= 0:
        return f"in {tilde}{span(left) if tilde else countdown(left)}", Tone.PLAIN
    if status.turn in (TurnState.WORKING, TurnState.WAITING):
        return f"held for {span(-left)}", Tone.PLAIN
    if -left < wake.slack + 2:
        return "due now", Tone.PLAIN
    return f"{tilde}{span(-left)} overdue", Tone.WARN


def _armed(status: AgentStatus, wake: Wake, now: float) -> list[Line]:
    how = f"armed for {span(wake.delay)}" if wake.delay else _SOURCES[wake.source]
    jitter = f"up to {span(wake.slack)} of jitter" if wake.source is WakeSource.CRON and wake.slack else ""
    return [
        dotted(_time_left(status, wake, now), f"at {clock(wake.due, now)}"),
        dotted(muted(how), muted(band(wake.delay) if wake.delay else jitter)),
        text(muted(f"“{wake.reason}”") if wake.reason else None),
        text("it will do nothing: a person is there" if status.verdict.state is State.SUSPENDED else None),
    ]


def _unarmed(status: AgentStatus, now: float) -> list[Line]:
    state = status.verdict.state
    session = status.seen.session
    if state is State.WORKING:
        tool = session.turn.tool if session and session.turn else ""
        return [text("a turn is running"), text(muted(f"in a {tool} call" if tool else "none armed yet"))]
    nothing_armed = ("nothing armed", Tone.BAD if state is State.DEAD else Tone.MUTED)
    if session is None or session.wake is None or state is State.OFF:
        return [text(nothing_armed)]
    last = session.wake
    if last.outcome is WakeOutcome.FIRED:
        return [dotted(nothing_armed, f"last fired {clock(last.outcome_at, now)}"), *_was_next_due(status, now)]
    outcome = "lost" if last.outcome in (WakeOutcome.PENDING, WakeOutcome.UNLISTED) else last.outcome
    return [text(nothing_armed), text(f"the {clock(last.due, now)} wake was {outcome}")]


def _was_next_due(status: AgentStatus, now: float) -> list[Line]:
    """When a dead loop would have woken, had it kept its cadence."""
    verdict = status.verdict
    marker = status.seen.marker
    if verdict.state is not State.DEAD or not verdict.since or marker is None or marker.on_call:
        return []
    return [text(muted(f"was next due {clock(verdict.since + marker.cadence, now)}"))]


PANEL = Panel("Next wake", "", "What will start its next turn, and when. A wake that is set is called armed.", _fill)
