"""A goal or a Ralph loop: what it works toward, its round, and its last check."""

from console.model.goal import GoalKind, GoalOutcome
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.times import clock, span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text

_OUTCOMES = {
    GoalOutcome.REACHED: ("reached", Tone.GOOD),
    GoalOutcome.IMPOSSIBLE: ("judged impossible", Tone.WARN),
    GoalOutcome.OUT_OF_ROUNDS: ("out of rounds", Tone.WARN),
    GoalOutcome.CLEARED: ("cleared", Tone.MUTED),
    GoalOutcome.DROPPED: ("dropped after an error", Tone.BAD),
    GoalOutcome.STRANDED: ("left with the old session", Tone.BAD),
}


def _goal(status: AgentStatus, now: float) -> list[Line]:
    goal = status.goal
    session = status.seen.session
    if goal is None or session is None:
        return []
    return [text(safe_line(goal.text, 1000)), text(muted(f"set {ago(goal.set_at, now)}")), text(muted(session.cwd))]


def _round(status: AgentStatus, now: float) -> list[Line]:
    goal = status.goal
    if goal is None:
        return []
    file = status.seen.ralph if goal.kind is GoalKind.RALPH else None
    number = f"round {goal.round:,}"
    if file and file.most_rounds:
        number += f" of {file.most_rounds:,}"
    if not goal.is_open:
        return [dotted(_OUTCOMES[goal.outcome], number), text(muted(f"at {clock(goal.outcome_at, now)}"))]
    lines = [dotted(number, muted(f"began {ago(goal.active_at, now)}"))]
    if status.wake:
        lines.append(text(f"next try in {span(max(status.wake.due - now, 0))}"))
    return lines


def _last_check(status: AgentStatus, now: float) -> list[Line]:
    goal = status.goal
    if goal is None or not goal.reason:
        return [text(muted("none yet" if goal and goal.is_open else "none"))]
    return [text(goal.reason), text(muted(ago(goal.outcome_at or goal.checked_at, now)))]


def _finish(status: AgentStatus, _: float) -> list[Line]:
    file = status.seen.ralph
    if file is None:
        return [text(muted("its state file is gone"))]
    if file.why:
        return [text((file.why, Tone.WARN))]
    promise = f"when it says “{file.promise}”" if file.promise else ""
    limit = f"after round {file.most_rounds:,}" if file.most_rounds else ""
    if not (promise or limit):
        return [text(("never: it has no promise and no limit", Tone.WARN))]
    return [text(promise), text(limit)]


GOAL = Panel(
    "Goal", "what it works toward", "The condition that /goal set. It works on until a check finds it met.", _goal
)
TASK = Panel("Task", "what it was asked", "The prompt that the Ralph plugin feeds back after each round.", _goal)
ROUND = Panel("Round", "how far it has come", "A round ends each time that the agent tries to stop.", _round)
LAST_CHECK = Panel("Last check", "why it is not done", "What the client's check of the goal last found.", _last_check)
FINISH = Panel(
    "Finish", "when it ends", "The completion promise and the limit on rounds, from its state file.", _finish
)
