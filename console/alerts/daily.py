"""The daily report: `alerts.daily_report`."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial

from console.alerts.outbox import Outbox
from console.fleet.fleet import Fleet
from console.host.background import note_failure, run_once
from console.model.alerts import PendingAlert
from console.model.base import Refusal
from console.model.encoding import storable_values
from console.model.status import AgentStatus
from console.model.times import DAY, MINUTE

NOTE = "daily report"  # in the journal: the time for which each agent's was last sent
RETRY_AFTER = MINUTE
LATEST = 12 * 60 * MINUTE  # a watcher that was not running at the time still sends it this long after


def last_due(time_of_day: str, now: float) -> float:
    hour, minute = map(int, time_of_day.split(":"))
    days = (datetime.fromtimestamp(at) for at in (now, now - DAY / 2, now - DAY, now - 2 * DAY))
    times = (day.replace(hour=hour, minute=minute, second=0, microsecond=0, fold=0).timestamp() for day in days)
    return next(at for at in times if at <= now)


class DailyReporter:
    """For one thread. The report is gathered on another, and then sent like an alert."""

    def __init__(self, fleet: Fleet, outbox: Outbox, say: Callable[[str], None]) -> None:
        self._fleet = fleet
        self._outbox = outbox
        self._say = say
        self._gathering: Future[str | None] | None = None
        self._agents: tuple[str, ...] = ()
        self._due = 0.0
        self._done_for = 0.0
        self._not_before = 0.0
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._gathering is not None

    def close(self) -> None:
        """A report that is still being read is left to the next watcher."""
        self._closed = True

    def consider(self, time_of_day: str | None, statuses: list[AgentStatus]) -> None:
        """`statuses` are those of the agents that this watcher answers for."""
        now = self._fleet.now()
        if not (time_of_day and statuses and self._outbox.channels) or self.busy or now < self._not_before:
            return
        due = last_due(time_of_day, now)
        if due != self._done_for and now - due < LATEST:
            self._due = due
            self._agents = tuple(status.key for status in statuses)
            self._gathering = run_once("gathering the daily report", partial(self._gather, statuses, due))

    def collect(self) -> None:
        """Puts a finished report in the outbox."""
        gathering = self._gathering
        now = self._fleet.now()
        if gathering is None or not gathering.done():
            return
        self._gathering = None
        try:
            body = gathering.result()
        except Exception as error:
            self._not_before = now + RETRY_AFTER
            if not self._closed:
                note_failure("gathering the daily report", error)
            return
        self._done_for = self._due
        if body:
            for channel in self._outbox.channels:
                self._outbox.add(PendingAlert(channel, now, body, self._agents, daily_report=True))
            self._say(f"report: {json.loads(body)['title']}")

    def _stop_if_closed(self, _: float) -> None:
        if self._closed:
            raise Refusal("the watcher is stopping")

    def _gather(self, statuses: list[AgentStatus], due: float) -> str | None:
        """None if a watcher has already sent it. It is claimed last, so that a stop while reading loses nothing."""
        from console.fleet.report import gather
        from console.views.report import daily_document

        journal = self._fleet.journal
        keys = [status.key for status in statuses]
        sent = journal.note(NOTE, dict[str, float], {})
        if any(sent.get(key) == due for key in keys):
            return None
        report = gather(self._fleet, statuses, due - DAY, self._stop_if_closed)
        self._stop_if_closed(1)
        body = json.dumps(storable_values(daily_document(report)))
        return body if journal.claim_note(NOTE, keys, due) else None
