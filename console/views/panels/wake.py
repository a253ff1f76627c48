"""What will wake the loop, and when."""

from console.judge.findings.cadence import band
from console.model.session import Wake, WakeOutcome, WakeSource
from console.model.status import AgentStatus
from console.model.times import clock, countdown, span
from console.model.verdict import State
from console.views.fleet import estimated
from console.views.panels.panel import Panel
from console.views.tones import Line, Tone, dotted, muted, text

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


def _armed(status: AgentStatus, wake: Wake, now: float) -> list[Line]:
    left, rough = wake.due - now, estimated(status)
    if left >= 0:
        first = (f"in {rough}{span(left) if rough else countdown(left)}", Tone.PLAIN)
    elif status.turn in ("working", "waiting"):
        first = (f"held for {span(-left)}", Tone.PLAIN)
    else:
        first = ("due now", Tone.PLAIN) if -left < wake.slack + 2 else (f"{rough}{span(-left)} overdue", Tone.WARN)
    how = f"armed for {span(wake.delay)}" if wake.delay else _SOURCES[wake.source]
    jitter = f"up to {span(wake.slack)} of jitter" if wake.source is WakeSource.CRON and wake.slack else ""
    return [
        dotted(first, f"at {clock(wake.due, now)}"),
        dotted(muted(how), muted(band(wake.delay) if wake.delay else jitter)),
        text(wake.reason and muted(f"“{wake.reason}”")),
        text("it will do nothing: a person is there" if status.verdict.state is State.SUSPENDED else None),
    ]


def _unarmed(status: AgentStatus, now: float) -> list[Line]:
    state, session, marker = status.verdict.state, status.seen.session, status.seen.marker
    if state is State.WORKING:
        tool = session and session.turn and session.turn.tool
        return [text("a turn is running"), text(muted(f"in a {tool} call" if tool else "none armed yet"))]
    lines = [text(("nothing armed", Tone.BAD if state is State.DEAD else Tone.MUTED))]
    if not (last := session and session.wake) or state is State.OFF:
        return lines
    if last.outcome is WakeOutcome.FIRED:
        lines[0] = dotted(*lines[0], f"last fired {clock(last.outcome_at, now)}")
        if state is State.DEAD and marker and not marker.on_call and status.verdict.since:
            lines.append(text(muted(f"was next due {clock(status.verdict.since + marker.cadence, now)}")))
    else:
        outcome = "lost" if last.outcome in (WakeOutcome.PENDING, WakeOutcome.UNLISTED) else last.outcome
        lines.append(text(f"the {clock(last.due, now)} wake was {outcome}"))
    return lines


PANEL = Panel("Next wake", "", "What will start its next turn, and when. A wake that is set is called armed.", _fill)
