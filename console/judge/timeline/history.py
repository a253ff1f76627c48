"""One walk through a loop's past, and all that is read from it."""

from collections import deque
from datetime import tzinfo

from msgspec.structs import replace

from console.judge.timeline.hook_runs import HookRuns
from console.judge.timeline.incidents import Incidents, automatic_tries
from console.judge.timeline.meter import Meter
from console.judge.timeline.past import Inquiry, Observer, PastJudge
from console.judge.timeline.prevented import PreventedDeaths
from console.judge.timeline.state import new_state
from console.judge.timeline.story import Story
from console.judge.timeline.work import WorkLog
from console.model.history import History, Span, TrackRecord
from console.model.times import HOUR

RECENT = HOUR  # the spans of this much time are kept as they are
MOST_RECENT_SPANS = 1000


class _Spans:
    """Apart from the historian, so that nothing refers back to it, and a history is freed as soon as it is told."""

    def __init__(self, inquiry: Inquiry, story: Story | None) -> None:
        self._now = inquiry.now
        self._story = story
        self.incidents = Incidents(automatic_tries(inquiry.status.memory, inquiry.entries))
        self.recent: deque[Span] = deque(maxlen=MOST_RECENT_SPANS)

    def take(self, span: Span) -> None:
        self.incidents.add(span)
        if self._story:
            self._story.take_span(span)
        if span.ended > self._now - RECENT:
            self.recent.append(span)


class Historian:
    """Give `events.add` the loop's events, then call `history`."""

    def __init__(self, inquiry: Inquiry, since: float, *, with_story: bool, zone: tzinfo | None = None) -> None:
        self._now = inquiry.now
        self.meter = Meter(since, inquiry.now)
        self.work = WorkLog(since)
        self._story = Story() if with_story else None
        self._spans = _Spans(inquiry, self._story)
        self._prevented = PreventedDeaths(since)
        observers: list[Observer] = [self.meter]
        if self._story:
            observers.append(self._story)
        self._past = PastJudge(inquiry, new_state(zone=zone), self._spans.take, observers, [self._prevented, self.work])
        self.events = HookRuns(self._past.add)

    def history(self, *, has_records: bool) -> History:
        self.events.flush()
        self._past.finish()
        incidents = self._spans.incidents
        incidents.finish()
        usage = replace(
            self.meter.usage(), deaths_prevented=self._prevented.count, is_guarded=self._prevented.has_asked
        )
        record = replace(
            self._story.track_record() if self._story else TrackRecord(),
            began=incidents.runs[0][0] if incidents.runs else None,
            ended=self._now,
            dark=sum(death.ended - death.began for death in incidents.deaths),
            tokens=usage.tokens.total,
        )
        return History(
            timeline=tuple(self._story.lines()) if self._story else (),
            left_out=self._story.left_out() if self._story else 0,
            deaths=tuple(incidents.deaths),
            holdups=tuple(incidents.holdups),
            runs=tuple(incidents.runs),
            recent=tuple(self._spans.recent),
            record=record,
            usage=usage if has_records else None,
            work=self.work.work() if has_records else None,
        )
