"""Reading a loop's past, for triage and the report. It writes nothing, but like the actions it runs as the agent."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.actions.context import ActionContext, on
from console.judge.timeline.history import Historian
from console.judge.timeline.past import Inquiry
from console.model.action import Outcome, ReadRecord, Recall, Recount
from console.model.base import Refusal, Status
from console.model.history import History, LineKind, StoryLine
from console.model.observation import Observation
from console.sources.claude.sessions.jobs import client_zone
from console.sources.evidence import line_numbers, record_at
from console.sources.history_request import Extras, HistoryRequest

_NO_TRANSCRIPT = "No transcript of it can be read, so its wakes and tokens are unknown, and past deaths may be too."


def _presence_events(seen: Observation) -> Iterator[StoryLine]:
    if not (seen.marker and seen.presence and seen.engram):
        return
    if activity := seen.presence.activity:
        path = f"{seen.home}/last-user-activity"
        until = activity + seen.engram.config.cooldown
        yield StoryLine(activity, LineKind.PRESENCE, "last human activity", path, line=1, until=until)
    override = seen.presence.override
    if override and override.since:
        path = f"{seen.home}/presence-mode.json"
        words = f"{override.mode} override"
        yield StoryLine(override.since, LineKind.PRESENCE, words, path, line=1, until=override.expires)


def _other_events(context: ActionContext) -> Iterator[StoryLine]:
    """What the files beside the transcript say, each of which keeps only its latest."""
    seen = context.seen
    if (marker := seen.marker) and marker.written:
        if marker.activated:
            yield StoryLine(
                marker.activated, LineKind.MARKER, f"loop declared: {marker.topic}".rstrip(": "), marker.path, line=1
            )
        yield StoryLine(marker.written, LineKind.MARKER, "marker last written", marker.path, line=1)
    if seen.engram and seen.engram.slept:
        path = f"{seen.home}/sessions/last-sleep-success.json"
        yield StoryLine(seen.engram.slept, LineKind.MARKER, "sleep completed", path, line=1)
    yield from _presence_events(seen)
    yield from context.rules.events(seen)
    for client in seen.clients:
        if client.started:
            yield StoryLine(client.started, LineKind.PROCESS, f"client started, pid {client.pid}", client.path, line=1)


def _history(context: ActionContext, request: Recount, *, with_story: bool) -> History:
    seen = context.seen
    since = request.since
    inquiry = Inquiry(context.status, context.rules, context.agent, context.limits, request.entries, context.host.now())
    zone = client_zone(context.host.processes, context.status.client)
    historian = Historian(inquiry, since, with_story=with_story, zone=zone)
    if seen.session is None or seen.session.status is not Status.PRESENT:
        return replace(historian.history(has_records=False), caveats=(_NO_TRANSCRIPT,))
    extras = Extras(historian.meter.take_from_a_subagent, historian.work.add) if request.with_subagents else None
    wanted = HistoryRequest(seen, seen.session, since, historian.events.add, extras, context.progress)
    caveats = context.past.tell(wanted)
    return replace(historian.history(has_records=True), caveats=tuple(caveats))


def recall(context: ActionContext, request: Recall) -> Outcome:
    history = _history(context, Recount(0, request.entries), with_story=True)
    allowed = _readable(context)
    places = [(each.path, each.offset) for each in request.evidence if each.path in allowed]
    numbers = line_numbers([*places, *((line.path, line.offset) for line in history.timeline)])
    timeline = [replace(line, line=numbers.get((line.path, line.offset))) for line in history.timeline]
    history = replace(
        history,
        timeline=tuple(sorted((*timeline, *_other_events(context)), key=lambda line: line.at)),
        evidence=tuple(replace(each, line=numbers.get((each.path, each.offset))) for each in request.evidence),
    )
    return Outcome("history read", history=history)


def recount(context: ActionContext, request: Recount) -> Outcome:
    return Outcome("history read", history=_history(context, request, with_story=False))


def _readable(context: ActionContext) -> set[str]:
    """A probe shows the files that its verdicts and histories rest on, and is no way to read any other."""
    seen = context.seen
    paths = {event.path for event in _other_events(context)} | {each.path for each in context.status.verdict.evidence}
    if seen.session:
        paths.update(context.past.files(seen, seen.session))
    return paths | {part.path for part in (seen.session, seen.marker, *seen.clients) if part}


def read_record(context: ActionContext, request: ReadRecord) -> Outcome:
    if request.path not in _readable(context):
        raise Refusal("that file is not part of this agent's story")
    return Outcome(record_at(request.path, request.offset))


HANDLERS = on(Recall, recall) | on(ReadRecord, read_record) | on(Recount, recount)
