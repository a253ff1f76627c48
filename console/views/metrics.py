"""Statuses in Prometheus's text format. Names and labels are a public contract."""

from collections.abc import Iterator

from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.verdict import State

_HELP = {
    "updated_timestamp_seconds": "When looking, judging and sending were last all seen to advance.",
    "agents": "How many agents are watched.",
    "alerts_failing": "1 while an alert cannot be delivered.",
    "agent_state": "1 for the agent's state, and 0 for each of the others.",
    "agent_verdict_info": "The agent's verdict, in labels.",
    "agent_needs_person": "1 if the agent is runaway, dead, blocked or stuck.",
    "agent_state_since_timestamp_seconds": "When the agent came into its state.",
    "agent_next_wake_timestamp_seconds": "When the agent's next wake is due.",
    "agent_finding": "1 for each finding that the agent has.",
}
_STATES = [state.value for state in State]
Sample = tuple[str, str, float]  # its name, its labels as they are written, and its value


def _quoted(value: str) -> str:
    return '"' + safe_line(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _samples(status: AgentStatus) -> Iterator[Sample]:
    """Only the name needs quoting: every other label is a word of ours."""
    verdict = status.verdict
    agent = f'agent={_quoted(status.name)},kind="{status.seen.kind}"'
    for state in _STATES:
        yield "agent_state", f'{agent},state="{state}"', state == verdict.state
    labels = f'state="{verdict.state}",cause="{verdict.cause or ""}",confidence="{verdict.confidence}"'
    yield "agent_verdict_info", f"{agent},{labels}", 1
    yield "agent_needs_person", agent, verdict.state.needs_person
    if verdict.since:
        yield "agent_state_since_timestamp_seconds", agent, verdict.since
    if status.wake:
        yield "agent_next_wake_timestamp_seconds", agent, status.wake.due
    for code in sorted({finding.code for finding in status.findings}):
        yield "agent_finding", f'{agent},code="{code}"', 1


def metrics_text(statuses: list[AgentStatus], advanced_at: float, *, alerts_failing: bool) -> str:
    samples: list[Sample] = [
        ("updated_timestamp_seconds", "", advanced_at),
        ("agents", "", len(statuses)),
        ("alerts_failing", "", alerts_failing),
    ]
    families = {
        name: [f"# HELP engram_console_{name} {text}", f"# TYPE engram_console_{name} gauge"]
        for name, text in _HELP.items()
    }
    for name, labels, value in (*samples, *(sample for status in statuses for sample in _samples(status))):
        braces = "{" + labels + "}" if labels else ""
        families[name].append(f"engram_console_{name}{braces} {int(value)}")
    return "".join(f"{row}\n" for rows in families.values() for row in rows)
