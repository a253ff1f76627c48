"""The panels of a goal in Codex."""

from console.judge.doing import open_call
from console.judge.rules.codex import thread_of
from console.model.codex import Daemon, GoalStatus
from console.model.session import Origin
from console.model.status import AgentStatus
from console.model.times import span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text


def _goal(status: AgentStatus, now: float) -> list[Line]:
    goal = status.seen.codex_goal
    if goal is None:
        return []
    is_well = goal.status is GoalStatus.ACTIVE or goal.status.is_over
    word = (goal.status.replace("_", " "), Tone.PLAIN if is_well else Tone.WARN)
    return [
        text(" ".join(goal.objective.split())),
        dotted(word, muted(f"set {ago(goal.created, now)}" if goal.created else "")),
        text(muted(status.seen.session.cwd if status.seen.session else "")),
    ]


def _turn(status: AgentStatus, now: float) -> list[Line]:
    turn = status.seen.session.turn if status.seen.session else None
    if turn is None:
        return [text(muted("none yet"))]
    opened_by = muted("a person began it" if turn.origin is Origin.HUMAN else "the goal began it")
    if turn.ending is None:
        return [text(f"running for {span(now - turn.started)}"), text(muted(open_call(turn))), text(opened_by)]
    if turn.error:
        return [text((f"failed {ago(turn.last_at, now)}", Tone.WARN)), text(muted(turn.error.text))]
    return [text(f"ended {ago(turn.last_at, now)}"), text(opened_by)]


def _daemon(status: AgentStatus, _: float) -> list[Line]:
    thread = thread_of(status.seen)
    name = text(muted(f"thread {status.seen.member}"))
    if thread.pid and thread.outside_daemon:
        return [text(f"not used; pid {thread.pid} runs it"), name]
    if thread.pid:
        return [dotted("runs it", muted(f"pid {thread.pid}")), name]
    if not thread.unheld:
        return [name]
    words = "runs, without this thread" if thread.daemon is Daemon.RUNNING else thread.daemon
    return [text((words, Tone.WARN if status.verdict.state.troubled else Tone.MUTED)), name]


def _tokens(status: AgentStatus, _: float) -> list[Line]:
    goal = status.seen.codex_goal
    if goal is None or not goal.created:
        return []
    if goal.token_budget:
        return [text(f"{goal.tokens_used:,} of {goal.token_budget:,}")]
    return [text(f"{goal.tokens_used:,} used"), text(muted("the goal has no limit"))]


def _last_words(status: AgentStatus, _: float) -> list[Line]:
    words = status.seen.session.last_words if status.seen.session else ""
    return [text(" ".join(words.split()) or muted("none yet"))]


GOAL = Panel("Goal", "what it works towards", "The objective that /goal set, and its status in Codex.", _goal)
TURN = Panel("Turn", "the present or last one", "While a goal is active, Codex begins a turn as each one ends.", _turn)
DAEMON = Panel("Daemon", "runs the thread", "Codex's background process, which works on with no terminal.", _daemon)
TOKENS = Panel("Goal tokens", "by Codex's count", "What Codex has charged to the goal, and any limit on it.", _tokens)
LAST_WORDS = Panel("Last words", "", "The last thing that the agent said.", _last_words)
