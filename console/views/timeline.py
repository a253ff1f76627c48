"""A history's events as triage tells them: each thing once, in plain words, with the incidents among them."""

import math
import re
from bisect import bisect_right
from itertools import pairwise

from msgspec.structs import replace

from console.model.base import Evidence
from console.model.history import ENDINGS, OPENINGS, Event, EventKind, History, Incident, MendedBy
from console.model.report import Report
from console.model.text import count
from console.model.verdict import State
from console.views.incidents import ending_words, length_words, state_of

SAME_MOMENT = 2
NOTICE_TAKES = 10  # from a monitor's last word to the turn that it opens
_CHATTER = (EventKind.MONITOR, EventKind.MONITOR_END)
_COMMAND_TAGS = re.compile(r"<command-message>.*?(?:</command-message>|$)|</?command-[a-z]*>?")


def _in_plain_words(event: Event) -> Event:
    """The client records a slash command in tags, which an older probe passes on."""
    if "<command-" not in event.text:
        return event
    return replace(event, text=" ".join(_COMMAND_TAGS.sub(" ", event.text).split()))


def _repeats(event: Event, before: Event) -> bool:
    """Whether it says again what the event before it said, as two files can."""
    if event.at - before.at > SAME_MOMENT:
        return False
    if event.what is EventKind.PRESENCE and event.text == "last human activity":
        return before.what is EventKind.HUMAN
    if event.text == "marker last written":
        return before.text.startswith("loop declared")
    both_ends = event.what is before.what is EventKind.END
    return both_ends or (event.what, event.text, event.task) == (before.what, before.text, before.task)


def timeline(report: Report, history: History) -> list[Event]:
    """The history's events, and the verdict itself where it belongs among them."""
    told = [_in_plain_words(each) for each in history.timeline if each.what is not EventKind.VERDICT]
    events = told[:1] + [event for before, event in pairwise(told) if not _repeats(event, before)]
    verdict = report.verdict
    if verdict.since and verdict.state.rank <= State.LATE.rank:
        first = next(iter(history.evidence or verdict.evidence), Evidence("", ""))
        said = f"{verdict.state} ({verdict.cause}): {verdict.summary}"
        events.append(Event(verdict.since, EventKind.VERDICT, said, first.path, first.offset, first.line))
    return sorted(events, key=lambda event: event.at)


def _as_event(incident: Incident, events: list[Event]) -> Event:
    """Its record is the last one before it. `events` begin no later than it does."""
    words = ", ".join(filter(None, (length_words(incident, incident.ended - incident.began), ending_words(incident))))
    cause = f" ({incident.cause})" if incident.cause else ""
    said = f"{state_of(incident)}{cause} earlier: {words}"
    last = events[bisect_right(events, incident.began, key=lambda event: event.at) - 1]
    return Event(incident.began, EventKind.VERDICT, said, last.path, last.offset, last.line, until=incident.ended)


def story(report: Report, history: History) -> list[Event]:
    """The timeline for a person: with the earlier incidents marked, and monitors' chatter folded into its turns."""
    events = timeline(report, history)
    oldest = events[0].at if events else math.inf
    earlier = [_as_event(each, events) for each in history.troubles if not each.lasting and each.began >= oldest]
    return _without_idle_notices(_folded(sorted([*events, *earlier], key=lambda event: event.at)))


def _folded(events: list[Event]) -> list[Event]:
    """A monitor's start or end belongs to the turn that it came in, or that it woke."""
    rows: list[Event] = []
    chatter: dict[int, list[Event]] = {}  # by the row of the turn's opening
    turn: int | None = None
    for event in events:
        if event.what in _CHATTER and turn is not None:
            chatter[turn].append(event)
            continue
        if event.what in OPENINGS:
            woke_it: list[Event] = []
            while rows and rows[-1].what in _CHATTER and event.at - rows[-1].at < NOTICE_TAKES:
                woke_it.insert(0, rows.pop())
            turn = len(rows)
            chatter[turn] = woke_it
        elif event.what in ENDINGS:
            turn = None
        rows.append(event)
    for index, said in chatter.items():
        if said:
            words = ", ".join(each.text for each in said) if len(said) <= 2 else count(len(said), "monitor event")
            rows[index] = replace(rows[index], text=f"{rows[index].text} · {words}")
    return rows


def _without_idle_notices(rows: list[Event]) -> list[Event]:
    """Of notices in a row whose turns changed nothing, only the last is listed, with their number."""
    kept: list[Event] = []
    run = 0
    for index, event in enumerate(rows):
        is_idle_notice = event.by == MendedBy.NOTICE and [each.what for each in rows[index + 1 : index + 2]] == [
            EventKind.END
        ]
        if is_idle_notice and run:
            del kept[-2:]
            event = replace(event, text=f"{event.text} ({run + 1} times in a row)")
        if is_idle_notice:
            run += 1
        elif not (run and event.what is EventKind.END and kept[-1].by == MendedBy.NOTICE):
            run = 0
        kept.append(event)
    return kept


def incident_began(report: Report, history: History) -> float:
    """What came before this time belongs to earlier incidents."""
    if report.verdict.state.rank > State.LATE.rank:
        return 0
    return max((each.ended for each in history.troubles if not each.lasting), default=0)
