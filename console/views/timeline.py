"""A history's events as triage tells them: each thing once, in plain words, with the incidents among them."""

import math
from bisect import bisect_right
from itertools import pairwise

from msgspec.structs import replace

from console.model.base import Evidence
from console.model.history import ENDINGS, OPENINGS, WOKEN_BY_A_NOTICE, History, Incident, LineKind, StoryLine
from console.model.status import AgentStatus
from console.model.text import count
from console.model.verdict import State
from console.views.incidents import ending_words, length_words

SAME_MOMENT = 2
NOTICE_TAKES = 10  # from a monitor's last word to the turn that it opens
_CHATTER = (LineKind.MONITOR, LineKind.MONITOR_END)


def _repeats(event: StoryLine, before: StoryLine) -> bool:
    """Whether it says again what the event before it said, as two files can."""
    if event.at - before.at > SAME_MOMENT:
        return False
    if event.what is LineKind.PRESENCE and event.text == "last human activity":
        return before.what is LineKind.HUMAN
    if event.text == "marker last written":
        return before.text.startswith("loop declared")
    both_ends = event.what is before.what is LineKind.END
    return both_ends or (event.what, event.text, event.task) == (before.what, before.text, before.task)


def timeline(status: AgentStatus, history: History) -> list[StoryLine]:
    """The history's events, and the verdict itself where it belongs among them."""
    told = [each for each in history.timeline if each.what is not LineKind.VERDICT]
    events = told[:1] + [event for before, event in pairwise(told) if not _repeats(event, before)]
    verdict = status.verdict
    if verdict.since and verdict.state.rank <= State.LATE.rank:
        first = next(iter(history.evidence or verdict.evidence), Evidence("", ""))
        said = f"{verdict.state} ({verdict.cause}): {verdict.summary}"
        place = (first.path, first.offset, first.line)
        events.append(StoryLine(verdict.since, LineKind.VERDICT, said, *place))
    return sorted(events, key=lambda event: event.at)


def _as_event(incident: Incident, events: list[StoryLine]) -> StoryLine:
    """Its record is the last one before it. `events` begin no later than it does."""
    words = ", ".join(filter(None, (length_words(incident, incident.ended - incident.began), ending_words(incident))))
    cause = f" ({incident.cause})" if incident.cause else ""
    said = f"{incident.state}{cause} earlier: {words}"
    last = events[bisect_right(events, incident.began, key=lambda event: event.at) - 1]
    place = (last.path, last.offset, last.line)
    return StoryLine(incident.began, LineKind.VERDICT, said, *place, until=incident.ended)


def story(status: AgentStatus, history: History) -> list[StoryLine]:
    """The timeline for a person: with the earlier incidents marked, and monitors' chatter folded into its turns."""
    events = timeline(status, history)
    oldest = events[0].at if events else math.inf
    earlier = [_as_event(each, events) for each in history.troubles if not each.lasting and each.began >= oldest]
    return _without_idle_notices(_folded(sorted([*events, *earlier], key=lambda event: event.at)))


def _folded(events: list[StoryLine]) -> list[StoryLine]:
    """A monitor's start or end belongs to the turn that it came in, or that it woke."""
    rows: list[StoryLine] = []
    chatter: dict[int, list[StoryLine]] = {}  # by the row of the turn's opening
    turn: int | None = None
    for event in events:
        if event.what in _CHATTER and turn is not None:
            chatter[turn].append(event)
            continue
        if event.what in OPENINGS:
            woke_it = _take_chatter_before(event, rows)
            turn = len(rows)
            chatter[turn] = woke_it
        elif event.what in ENDINGS:
            turn = None
        rows.append(event)
    for index, said in chatter.items():
        if said:
            rows[index] = _with_chatter(rows[index], said)
    return rows


def _take_chatter_before(opening: StoryLine, rows: list[StoryLine]) -> list[StoryLine]:
    """Removes from the end of `rows` what monitors said just before a turn opened, and returns it."""
    taken: list[StoryLine] = []
    while rows and rows[-1].what in _CHATTER and opening.at - rows[-1].at < NOTICE_TAKES:
        taken.insert(0, rows.pop())
    return taken


def _with_chatter(opening: StoryLine, said: list[StoryLine]) -> StoryLine:
    words = ", ".join(each.text for each in said) if len(said) <= 2 else count(len(said), "monitor event")
    return replace(opening, text=f"{opening.text} · {words}")


def _is_notice(event: StoryLine) -> bool:
    return event.what is LineKind.TURN and event.text.startswith(WOKEN_BY_A_NOTICE)


def _without_idle_notices(rows: list[StoryLine]) -> list[StoryLine]:
    """Of notices in a row whose turns changed nothing, only the last is listed, with their number."""
    kept: list[StoryLine] = []
    run = 0
    for index, event in enumerate(rows):
        is_idle_notice = _is_notice(event) and [each.what for each in rows[index + 1 : index + 2]] == [LineKind.END]
        if is_idle_notice and run:
            del kept[-2:]
            event = replace(event, text=f"{event.text} ({run + 1} times in a row)")
        if is_idle_notice:
            run += 1
        elif not (run and event.what is LineKind.END and _is_notice(kept[-1])):
            run = 0
        kept.append(event)
    return kept


def incident_began(status: AgentStatus, history: History) -> float:
    """What came before this time belongs to earlier incidents."""
    if status.verdict.state.rank > State.LATE.rank:
        return 0
    return max((each.ended for each in history.troubles if not each.lasting), default=0)
