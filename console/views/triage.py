"""One agent's story, as sections for the screen and the terminal, and as Markdown for a ticket."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from console.model.base import Evidence, Status
from console.model.history import History, Incident, StoryLine, TrackRecord
from console.model.keys import Action
from console.model.session import TaskKind, WakeOutcome
from console.model.status import AgentStatus
from console.model.text import count, safe_line
from console.model.times import DAY, HOUR, clock, iso, span
from console.model.verdict import Cause, Confidence, State
from console.views.document import stamp
from console.views.fleet import headline
from console.views.incidents import ending_words, length_words
from console.views.timeline import incident_began, story

_COMMAND_FOR = {Action.ANSWER: "peek", Action.SAY: "say TEXT"}  # a prompt is read before it is answered

RECENT_EVENTS = 30
MOST_EARLIER = 100


class Section(NamedTuple):
    title: str
    lines: list[str]


def _unless_empty(*lines: str | None) -> list[str]:
    return [line for line in lines if line]


def place(where: Evidence | StoryLine) -> str:
    return f"{where.path}:{where.line}" if where.line else where.path


def short_place(where: Evidence | StoryLine) -> str:
    name = where.path.rpartition("/")[2]
    if len(name) > 36:
        name = "transcript"
    return f"{name}, line {where.line}" if where.line else name


def last_words(status: AgentStatus) -> str:
    session = status.seen.session
    if session is None:
        return ""
    turn = session.turn
    if status.verdict.cause is Cause.NO_REARM and session.wake and session.fatal_turn:
        turn = session.fatal_turn
    if turn is None:
        return ""
    return turn.error.text if turn.error else turn.words


def ruled_out(status: AgentStatus) -> Iterator[str]:
    """The usual causes of trouble that do not explain this one, each with the reason."""
    if not status.verdict.state.troubled:
        return
    yield from _ruled_out_by_client(status)
    yield from _ruled_out_by_transcript(status)
    yield from _ruled_out_by_home(status)
    yield from _ruled_out_by_tasks(status)


def _ruled_out_by_client(status: AgentStatus) -> Iterator[str]:
    if status.client is None:
        return
    if status.seen.run:
        yield f"A crash: its wrapper is running, as pid {status.client.pid}."
        return
    if status.verdict.cause is not Cause.WAKE_LOST:
        yield f"A crash: the client is running, as pid {status.client.pid}."
    if status.client.activity != "waiting":
        yield "A prompt: the client is not waiting on a person."


def _ruled_out_by_transcript(status: AgentStatus) -> Iterator[str]:
    session = status.seen.session
    if session is None:
        return
    if session.turn and not session.turn.error:
        yield "An API error: the last turn had none."
    if session.wake and session.wake.outcome is WakeOutcome.FIRED:
        yield "A missed wake: the last one that was armed did fire."


def _ruled_out_by_home(status: AgentStatus) -> Iterator[str]:
    marker = status.seen.marker
    if marker and marker.declared and not status.memory.end:
        yield "A deliberate end: the marker is still there."
    if status.gate and not status.gate.defer_seconds:
        yield "Presence: the gate would let a wake proceed."


def _ruled_out_by_tasks(status: AgentStatus) -> Iterator[str]:
    session = status.seen.session
    if session is None or session.turn is None or status.verdict.state is not State.DEAD or status.seen.run:
        return
    if all(task.kind is not TaskKind.FAIRY for task in status.tasks):
        yield "A fairy wait: none is running."


def unread(status: AgentStatus) -> list[str]:
    seen = status.seen
    lines = [f"{problem.path}: {problem.why}" for problem in seen.problems]
    if seen.blind:
        return [*lines, seen.blind.why]
    if seen.session is None:
        lines.append("No transcript: nothing in its home names one.")
    elif seen.session.status is Status.ABSENT:
        lines.append(f"{seen.session.path}: no such file")
    elif seen.registry is Status.ABSENT:
        lines.append("The client's registry of processes is not there.")
    return lines


def advice(status: AgentStatus) -> str:
    """With the key that mends it, for a reader who is not at the screen."""
    verdict = status.verdict
    return f"{verdict.advice} (Key {status.remedy_key}: {verdict.remedy}.)" if status.remedy_key else verdict.advice


def next_command(status: AgentStatus) -> str | None:
    import shlex

    remedy = status.verdict.remedy
    if remedy is None:
        return None
    return f"engram-console {_COMMAND_FOR.get(remedy, remedy)} --agent {shlex.quote(status.name)}"


def hours_covered(record: TrackRecord) -> float | None:
    """Rates over less than ten minutes would mislead."""
    length = (record.ended or 0) - (record.began or 0)
    return length / HOUR if record.began and length >= 600 else None


def track_record(record: TrackRecord) -> list[str]:
    if record.began is None and not record.fired:
        return []
    wakes = f"{count(record.armed, 'wake')} armed and {record.fired:,}" if record.armed else count(record.fired, "wake")
    lines = [f"{wakes} fired; dark for {span(record.dark)} in all."]
    if record.median_lateness is not None and record.worst_lateness is not None:
        lines.append(f"Lateness: median {span(record.median_lateness)}, worst {span(record.worst_lateness)}.")
    hours = hours_covered(record)
    if hours:
        rates = f"{record.fired / hours:.1f} wakes and {record.tokens / hours:,.0f} tokens an hour"
        lines.append(f"{rates}, over {span(hours * HOUR)}.")
    return lines


def earlier_incidents(history: History) -> list[Incident]:
    """Newest first."""
    return [each for each in reversed(history.troubles) if not each.lasting][:MOST_EARLIER]


def incident_line(incident: Incident, when: str) -> str:
    what = ", ".join(filter(None, (when, incident.cause, length_words(incident, incident.ended - incident.began))))
    ending = ending_words(incident)
    if ending:
        what += f", {ending}"
    return f"{what}: {incident.why}"


def recurrence(status: AgentStatus, history: History, now: float) -> str:
    """Empty unless the present trouble's cause has been seen before."""
    cause = status.verdict.cause
    same = [each for each in history.troubles if cause and each.cause == cause and not each.lasting]
    if not same:
        return ""
    today = [each for each in same if each.ended > now - DAY]
    times = f"{len(today) + 1:,} times in 24h" if today else f"{len(same) + 1:,} times in all"
    return f"This has happened before: {cause}, {times}; last at {clock(same[-1].began, now)}."


def _timeline_lines(status: AgentStatus, history: History, now: float, when: Callable[[float], str]) -> list[str]:
    events = story(status, history)[-RECENT_EVENTS:]
    began = incident_began(status, history)
    lines = [f"{when(event.at)}  {event.text}" for event in events]
    earlier = sum(event.at < began for event in events)
    if 0 < earlier < len(events):
        lines.insert(earlier, "── this incident ──")
    for each in history.troubles:
        if each.lasting:
            lines.append(f"{when(now)}  now: {length_words(each, now - each.began)}")
    return lines


def prevention(status: AgentStatus, history: History) -> list[str]:
    times = sum(each.cause == Cause.NO_REARM for each in history.troubles)
    if status.verdict.cause is not Cause.NO_REARM or times < 2 or status.goal:
        return []
    lines = [
        f"It has forgotten to arm a wake {times} times. A Stop hook sends such a turn back to arm one.",
        "As the agent's user, run: engram-console loop hook --install",
    ]
    if not (status.seen.marker and status.seen.marker.declared):
        lines.append("The hook guards a loop that begins with: engram-console loop start")
    return lines


def doing(status: AgentStatus) -> list[Section]:
    """What the agent was doing, in its own words."""
    marker = status.seen.marker
    handoff = _unless_empty(marker.topic, marker.state) if marker else []
    handoff += status.handoff
    return [Section("Last words", _unless_empty(last_words(status))), Section("Handoff", handoff)]


def grounds(status: AgentStatus, history: History, place: Callable[[Evidence], str] = place) -> list[Section]:
    return [
        Section("Prevent it", prevention(status, history)),
        Section("Not certain", [status.verdict.doubt] if status.verdict.confidence is Confidence.LIKELY else []),
        Section("Evidence", [f"{each.text} ({place(each)})" for each in history.evidence or status.verdict.evidence]),
        Section("Findings", [f"{finding.code}: {finding.summary}" for finding in status.findings]),
        Section("Ruled out", list(ruled_out(status))),
        Section("Could not be read", unread(status)),
        Section("Track record", track_record(history.record)),
    ]


def sections(status: AgentStatus, history: History, now: float, *, utc: bool = False) -> list[Section]:
    def when(at: float) -> str:
        return iso(at) if utc else clock(at, now, seconds=True)

    earlier = [incident_line(each, when(each.began)) for each in earlier_incidents(history)]
    found = [
        Section("Again", _unless_empty(recurrence(status, history, now))),
        Section("Next step", _unless_empty(advice(status), next_command(status))),
        *doing(status),
        Section("Timeline", _timeline_lines(status, history, now, when)),
        *grounds(status, history),
        Section("Earlier incidents", earlier),
    ]
    return [section for section in found if section.lines]


def fenced(lines: list[str]) -> str:
    """In a code block, so that an agent's words cannot become a link, an image or a mention."""
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"


def markdown(status: AgentStatus, history: History, now: float) -> str:
    verdict = status.verdict
    name = re.sub(r"[^\w -]", "_", safe_line(status.name))
    facts = [
        headline(status, now),
        verdict.summary,
        f"Since {stamp(verdict.since)}; confidence: {verdict.confidence}.",
    ]
    parts = [f"# {name}: {verdict.state}" + (f" ({verdict.cause})" if verdict.cause else ""), fenced(facts)]
    for section in sections(status, history, now, utc=True):
        parts += [f"## {section.title}", fenced(section.lines)]
    return "\n\n".join([*parts, f"Written by engram-console at {iso(now)}."]) + "\n"
