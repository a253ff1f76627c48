"""Reading a loop's past, for triage and the report. It writes nothing, but like the actions it runs as the agent."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.actions.context import ActionContext
from console.judge import RULE_SETS
from console.judge.history import Historian
from console.model.action import Outcome, ReadRecord, Recall, Recount
from console.model.base import Refusal, Status
from console.model.history import Event, EventKind, History
from console.model.observation import Observation
from console.model.verdict import State
from console.sources.claude.history import located, record_at
from console.sources.meter import Meter
from console.sources.past import PASTS


def _other_events(seen: Observation) -> Iterator[Event]:
    """What the files beside the transcript say, each of which keeps only its latest."""
    if (marker := seen.marker) and marker.written:
        if marker.activated:
            yield Event(
                marker.activated, EventKind.MARKER, f"loop declared: {marker.topic}".rstrip(": "), marker.path, line=1
            )
        yield Event(marker.written, EventKind.MARKER, "marker last written", marker.path, line=1)
    if seen.engram and seen.engram.slept:
        path = f"{seen.home}/sessions/last-sleep-success.json"
        yield Event(seen.engram.slept, EventKind.MARKER, "sleep completed", path, line=1)
    if seen.presence and seen.engram:
        if activity := seen.presence.activity:
            path, until = f"{seen.home}/last-user-activity", activity + seen.engram.config.cooldown
            yield Event(activity, EventKind.PRESENCE, "last human activity", path, line=1, until=until)
        if (override := seen.presence.override) and override.since:
            path = f"{seen.home}/presence-mode.json"
            yield Event(
                override.since, EventKind.PRESENCE, f"{override.mode} override", path, line=1, until=override.expires
            )
    yield from RULE_SETS[seen.kind].events(seen)
    for client in seen.clients:
        if client.started:
            yield Event(client.started, EventKind.PROCESS, f"client started, pid {client.pid}", client.path, line=1)


def _history(context: ActionContext, since: float, grace: float) -> History:
    seen, past, now = context.seen, PASTS[context.seen.kind], context.host.now()
    historian, meter = Historian(grace, self_paced=past.self_paced(seen)), Meter(since, now)
    if seen.session and seen.session.status is Status.PRESENT:
        caveats = past.replay(seen, seen.session, historian.add, meter, context.progress)
        usage = meter.usage()
    else:
        caveats = ["No transcript of it can be read, so its wakes and tokens are unknown, and past deaths may be too."]
        usage = None
    verdict = context.report.verdict
    history = historian.history(usage, now, verdict.since if verdict.state is State.DEAD else None)
    return replace(history, caveats=tuple(caveats))


def recall(context: ActionContext, request: Recall) -> Outcome:
    history = _history(context, 0, request.grace)
    lines = {(event.path, event.offset): event.line for event in history.timeline if event.line}
    allowed = _readable(context)
    evidence = tuple(located(each, lines) if each.path in allowed else each for each in request.evidence)
    timeline = sorted((*history.timeline, *_other_events(context.seen)), key=lambda event: event.at)
    return Outcome("history read", history=replace(history, timeline=tuple(timeline), evidence=evidence))


def recount(context: ActionContext, request: Recount) -> Outcome:
    return Outcome("history read", history=replace(_history(context, request.since, request.grace), timeline=()))


def _readable(context: ActionContext) -> set[str]:
    """A probe shows the files that its verdicts and histories rest on, and is no way to read any other."""
    seen = context.seen
    paths = {event.path for event in _other_events(seen)} | {each.path for each in context.report.verdict.evidence}
    if seen.session:
        paths.update(PASTS[seen.kind].files(seen, seen.session))
    return paths | {part.path for part in (seen.session, seen.marker, *seen.clients) if part}


def read_record(context: ActionContext, request: ReadRecord) -> Outcome:
    if request.path not in _readable(context):
        raise Refusal("that file is not part of this agent's story")
    return Outcome(record_at(request.path, request.offset))
