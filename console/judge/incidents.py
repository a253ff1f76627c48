"""A history from the agent's files, completed with what the journal and the present verdict know."""

import math
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from console.judge.history import SHORTEST_GAP
from console.model.history import Entry, History, Incident, MendedBy
from console.model.report import Report
from console.model.times import HOUR, MINUTE
from console.model.verdict import Cause, State

_WATCHED = (State.DEAD, State.BLOCKED, State.STUCK)
_OVER = (State.OFF, State.STOPPING)
_INFERRED = (Cause.WAKE_MISSED, Cause.PROCESS_GONE)  # the files show these only by what is missing
_OUTAGES = (Cause.API_ERROR, Cause.USAGE_LIMIT)
_REVIVE_TAKES = 2 * MINUTE  # with a resume
SLACK = 2


def completed(history: History, entries: list[Entry], report: Report, now: float) -> History:
    """No two incidents overlap in the result, and one that goes on now is `lasting`."""
    journalled = list(_journalled([*entries, _as_entry(report, now)], history))
    deaths = _merged(list(history.incidents), [each for each in journalled if each.state == State.DEAD])
    ends = _deliberate_ends(entries, report)
    if history.unmended and report.verdict.state in _OVER:
        open_gap = replace(history.unmended, ended=now)
        deaths += [each for each in _until_ended([open_gap], ends, history) if each.ended < now]
    deaths = [_with_mender(each, entries, report) for each in _until_ended(deaths, ends, history)]
    watched = [each for each in journalled if each.state != State.DEAD and each.ended - each.began >= SHORTEST_GAP]
    holdups = _merged([_outage_so_far(each, history, report) for each in history.holdups], watched)
    holdups = [_with_mender(each, entries, report) for each in holdups]
    if present := _present(history, entries, report, now):
        past = deaths if present.state == State.DEAD else holdups
        past[:] = [*(each for each in past if each.ended <= present.began + SLACK or each.mended_by), present]
    deaths = _apart(deaths, [])
    record = replace(history.record, ended=now, dark=sum(each.ended - each.began for each in deaths))
    runs = _runs(history, report, ends, deaths, now)
    return replace(history, incidents=tuple(deaths), holdups=tuple(_apart(holdups, deaths)), record=record, runs=runs)


def _as_entry(report: Report, now: float) -> Entry:
    """The present verdict, which may not have reached the journal yet."""
    verdict = report.verdict
    return Entry(now, report.key, report.name, verdict.state, verdict.summary, verdict.cause or "", verdict.since)


def _journalled(entries: list[Entry], history: History) -> Iterator[Incident]:
    """The troubles that a console or watcher saw end. It may have looked again only much later, so a turn ends one."""
    first: Entry | None = None
    for entry in entries:
        if entry.state in ("", State.UNKNOWN) or (first and entry.state == first.state and not _is_new(first, entry)):
            continue
        if first:
            began = min(first.since or first.at, first.at)
            ended, by = entry.at, str(MendedBy.END if entry.state in _OVER else MendedBy.UNKNOWN)
            if entry.since and first.at < entry.since < ended:
                ended = entry.since
            opening = _opening_after(history, began)
            if opening and opening[0] <= ended + SLACK and first.cause not in _OUTAGES:
                ended, by = opening
            if first.cause in (Cause.PERMISSION, Cause.QUESTION):
                by = MendedBy.PERSON
            if ended > began:
                yield Incident(began, ended, first.text, "", first.state, first.cause, by)
        first = entry if entry.state in _WATCHED else None


def _is_new(first: Entry, entry: Entry) -> bool:
    """The same cause with a later date: it recovered and fell again while nobody looked."""
    return entry.cause == first.cause and (entry.since or 0) > first.at


def _opening_after(history: History, at: float) -> tuple[float, str] | None:
    index = bisect_right(history.openings, at, key=lambda opening: opening[0])
    return history.openings[index] if index < len(history.openings) else None


def _overlap(one: Incident, other: Incident) -> bool:
    return one.began < other.ended and other.began < one.ended


def _merged(from_files: list[Incident], journalled: list[Incident]) -> list[Incident]:
    """The files know best when a trouble ended. Of a client that went, a watcher knows best when and why."""
    merged, unmatched = [], list(journalled)
    for incident in from_files:
        same = [each for each in unmatched if _overlap(each, incident)]
        unmatched = [each for each in unmatched if each not in same]
        if same and incident.cause in _INFERRED:
            incident = replace(incident, began=same[0].began, cause=same[0].cause, why=same[0].why)
        merged.append(incident)
    return merged + unmatched


def _deliberate_ends(entries: list[Entry], report: Report) -> list[float]:
    """When we saw the loop ended, with no sign of it soon after."""
    ends = [report.memory.stopped_at] if report.memory.stopped_at else []
    if report.memory.end and report.memory.end.ours:
        ends.append(report.memory.end.at)
    verdicts = [entry for entry in entries if entry.state]
    for entry, following in zip(verdicts, [*verdicts[1:], None], strict=False):
        if entry.state in _OVER and not (following and following.at - entry.at < HOUR and following.state not in _OVER):
            ends.append(entry.at)
    return sorted(ends)


def _restart_after(history: History, end: float) -> float:
    """A loop's last wake can still come after its end, and arms nothing. Any other turn may have begun a new loop."""
    opening = _opening_after(history, end)
    if opening and opening[1] == MendedBy.WAKE:
        opening = _opening_after(history, opening[0])
    return opening[0] if opening else math.inf


def _until_ended(deaths: list[Incident], ends: list[float], history: History) -> Iterator[Incident]:
    """A loop that was ended is not dead."""
    for death in deaths:
        near = (at for at in ends if death.began - HOUR < at < death.ended)
        end = next((at for at in near if _restart_after(history, at) > death.began), None)
        if end is None:
            yield death
        elif end - death.began >= SHORTEST_GAP:
            yield replace(death, ended=end, ended_by="its loop was ended", mended_by=MendedBy.END)


def _with_mender(incident: Incident, entries: list[Entry], report: Report) -> Incident:
    """A transcript shows the same line, whether a person pressed the key or a watcher did."""
    if incident.mended_by != MendedBy.REVIVE:
        return incident
    tries = [*report.memory.revives, *(each.at for each in entries if not each.state and "auto_revive" in each.text)]
    if any(max(incident.ended - _REVIVE_TAKES, incident.began) <= at <= incident.ended + SLACK for at in tries):
        return replace(incident, mended_by=MendedBy.AUTO_REVIVE)
    return incident


def _is_in_trouble(report: Report) -> bool:
    verdict = report.verdict
    return verdict.state in _WATCHED or (verdict.state is State.LATE and verdict.cause in _OUTAGES)


def _outage_so_far(holdup: Incident, history: History, report: Report) -> Incident:
    """The files end in a failed turn. What became of that is the verdict's to say."""
    if not holdup.lasting:
        return holdup
    ended = report.verdict.since or holdup.began
    if _is_in_trouble(report) or report.verdict.state is not State.WORKING:
        return replace(holdup, ended=max(ended, holdup.began), lasting=False)
    return replace(holdup, ended=ended, lasting=False, mended_by=history.openings[-1][1] if history.openings else "")


def _present(history: History, entries: list[Entry], report: Report, now: float) -> Incident | None:
    if not _is_in_trouble(report):
        return None
    verdict, gap = report.verdict, history.unmended
    last = next((entry for entry in reversed(entries) if entry.state), None)
    began = verdict.since or (last.at if last and last.state == verdict.state else now)
    if verdict.state is State.DEAD and gap and gap.began < began - SHORTEST_GAP:  # it was dead before its client went
        return replace(gap, ended=now, lasting=True)
    return Incident(min(began, now), now, verdict.summary, "", verdict.state.value, verdict.cause or "", lasting=True)


def _apart(incidents: list[Incident], worse: list[Incident]) -> list[Incident]:
    """In order, each cut where it runs into the one before it, or into a worse one."""
    kept: list[Incident] = []
    for incident in sorted(incidents, key=lambda each: (each.lasting, each.began)):
        if kept and incident.began < kept[-1].ended:
            incident = replace(incident, began=kept[-1].ended)
        for other in worse:
            if _overlap(incident, other) and other.began <= incident.began:
                incident = replace(incident, began=min(other.ended, incident.ended))
            elif _overlap(incident, other):
                incident = replace(incident, ended=other.began, ended_by="", mended_by="")
        if incident.ended > incident.began or incident.lasting:
            kept.append(incident)
    return kept


def _runs(
    history: History, report: Report, ends: list[float], deaths: list[Incident], now: float
) -> tuple[tuple[float, float], ...]:
    """When there was a loop, with the times taken out in which it had been ended."""
    verdict, session = report.verdict, report.seen.session
    if verdict.state is State.UNKNOWN or verdict.state in _OVER:
        now = (session and session.last_at) or 0
        now = max(now, deaths[-1].ended) if deaths else now
    runs = []
    for began, ended in history.runs:
        ended = ended or now
        for end in ends:
            if began < end < ended:
                runs.append((began, end))
                began = _restart_after(history, end)
        runs.append((began, ended))
    return tuple((began, ended) for began, ended in runs if ended > began)
