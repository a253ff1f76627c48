"""An aspirations agent's goal, its runner, and its questions."""

from console.model.session import Life
from console.model.status import AgentStatus
from console.model.times import span
from console.model.verdict import State
from console.views.panels import fairies, wake
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text


def _goal(status: AgentStatus, now: float) -> list[Line]:
    agent = status.seen.aspirations
    if agent is None:
        return []
    lines = [
        text(agent.goal or muted("no goal in hand")),
        dotted(*(f"{number} {label}" for label, number in agent.counters)),
    ]
    if agent.phase and agent.phase.open:
        lines.append(text(muted(f"in {agent.phase.name} for {span(now - agent.phase.at)}")))
    lines.append(text((agent.recovery, Tone.WARN)))
    return lines


def _runner(status: AgentStatus, now: float) -> list[Line]:
    agent = status.seen.aspirations
    if agent is None:
        return []
    heartbeat = muted("no heartbeat")
    if agent.heartbeat:
        is_stale = now - agent.heartbeat > agent.thresholds.stale
        heartbeat = (f"heartbeat {ago(agent.heartbeat, now)}", Tone.WARN if is_stale else Tone.PLAIN)
    runner = agent.runner
    process = None
    if runner.pid:
        process = (f"pid {runner.pid} {runner.life}", Tone.BAD if runner.life is Life.GONE else Tone.MUTED)
    return [
        dotted(agent.state or "not started", agent.mode or "reader"),
        text(heartbeat),
        text(f"diary {ago(agent.diary, now)}" if agent.diary else muted("no diary")),
        dotted(process, muted(runner.session[:8])),
        text(muted("backup wake (deadman) on") if agent.deadman else ("backup wake (deadman) off", Tone.WARN)),
    ]


def _questions(status: AgentStatus, _: float) -> list[Line]:
    agent = status.seen.aspirations
    if agent is None:
        return []
    return [text(("? ", Tone.WARN), each) for each in agent.questions] or [text(muted("none pending"))]


def _wake(status: AgentStatus, now: float) -> list[Line]:
    if status.wake is None and status.verdict.state is State.WORKING:
        return [text("none needed"), text(muted("a working loop re-enters at once"))]
    return wake.PANEL.fill(status, now)


GOAL = Panel("Goal", "what it is working on", "The goal in hand, and how many it has been through.", _goal)
WAKE = wake.PANEL._replace(fill=_wake)
RUNNER = Panel("Runner", "the session that loops", "The session that runs the loop, and its signs of life.", _runner)
FAIRIES = fairies.PANEL._replace(fill=fairies.listed)
QUESTIONS = Panel("Questions", "for you", "What it has asked a person, and has had no answer to.", _questions)
