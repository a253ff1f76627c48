"""The panels of a `run`: its command, its rounds and its output."""

from console.model.status import AgentStatus, TurnState
from console.model.text import count
from console.model.times import clock, countdown, span
from console.views.panels.panel import Panel
from console.views.tones import Line, Tone, dotted, muted, text

_LINES_SHOWN = 4


def _command(status: AgentStatus, now: float) -> list[Line]:
    plan = status.seen.run.plan if status.seen.run else None
    if plan is None:
        return [text(("cannot be read", Tone.WARN))]
    timeout = f"timeout {span(plan.timeout)}" if plan.timeout else ""
    until = f"until {clock(plan.until, now)}" if plan.until else ""
    return [
        text(plan.command_line),
        dotted(muted(f"every {span(plan.every)}"), muted(timeout), muted(until)),
        text(muted(plan.folder)),
    ]


def _rounds(status: AgentStatus, now: float) -> list[Line]:
    run = status.seen.run
    session = status.seen.session
    if run is None or run.plan is None or session is None or not run.progress.round:
        return [text(muted("none yet"))]
    progress = run.progress
    number = f"round {progress.round:,}"
    if run.plan.rounds:
        number += f" of {run.plan.rounds:,}"
    length = ""
    if status.turn is TurnState.WORKING and session.turn:
        length = f"running for {span(now - session.turn.started)}"
    elif progress.last_took is not None:
        length = f"took {span(progress.last_took)}"
    failures = session.failures
    if failures is None:
        return [dotted(number, muted(length))]
    in_a_row = f"{count(failures.count, 'failure')} in a row"
    return [dotted(number, (in_a_row, Tone.WARN)), text(failures.error.text), text(muted(length))]


def _next_round(status: AgentStatus, now: float) -> list[Line]:
    if status.wake:
        left = status.wake.due - now
        when = f"in {countdown(left)}" if left >= 0 else "due now"
        return [dotted(when, f"at {clock(status.wake.due, now)}"), text(muted(status.wake.reason))]
    run = status.seen.run
    if status.turn is TurnState.WORKING and run and run.plan and not run.end_asked:
        return [text(f"{span(run.plan.every)} after this one")]
    return [text(("none will begin", Tone.BAD if status.verdict.state.needs_person else Tone.MUTED))]


def _output(status: AgentStatus, _: float) -> list[Line]:
    """The newest line comes first, since it may be the only one that is shown."""
    output = status.seen.run.output if status.seen.run else ""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    if not lines:
        return [text(muted("none"))]
    newest, *older = reversed(lines[-_LINES_SHOWN:])
    return [text(newest), *(text(muted(line)) for line in older)]


COMMAND = Panel("Command", "what it repeats", "The command of each round, its limits, and its folder.", _command)
ROUNDS = Panel("Rounds", "how they went", "The newest round, and why it failed if it did.", _rounds)
NEXT_ROUND = Panel(
    "Next round", "", "When the wrapper runs the command again. A failure doubles the wait.", _next_round
)
OUTPUT = Panel("Output", "newest line first", "The last lines that the command printed. Peek shows more.", _output)
