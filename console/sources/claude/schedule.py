"""The wake and the cron jobs of a session, followed through its transcript."""

from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from console.host.files import Document, as_dict, as_list
from console.model.history import EventKind
from console.model.session import Fate, Job, Origin, Turn, Wake, WakeSource
from console.model.text import paragraphs, safe_line
from console.model.times import MINUTE, as_time, span

FALLBACK_DELAY = 20 * MINUTE
MOST_JITTER = 30 * MINUTE
MOST_JOBS = 100


def next_run(job: Job, after: float) -> Job:
    """A recurring job with its next time worked out from its expression, in this host's zone."""
    from cronsim import CronSim, CronSimError

    try:
        times = CronSim(job.cron, datetime.fromtimestamp(after))
        first, second = next(times).timestamp(), next(times).timestamp()
    except (CronSimError, StopIteration, ValueError, OverflowError):
        return replace(job, due=None)
    return replace(job, due=first, jitter=min(MOST_JITTER, (second - first) / 2))


def _prompt(value: object) -> str:
    return paragraphs(value, 2000)


class Schedule:
    def __init__(self, note: Callable[..., None]) -> None:
        self._note = note
        self.wake: Wake | None = None
        self.jobs: dict[str, Job] = {}
        self.listed = False  # a CronList has shown every job
        self.unknown_job = False  # one has fired whose making we have not read
        self._wake_job = ""
        self._arm_message: str | None = None
        self._list_message: str | None = None
        self._pairs = self._paired = False  # ever, and for the newest arm

    @property
    def pending(self) -> Wake | None:
        return self.wake if self.wake and self.wake.fate is Fate.PENDING else None

    @property
    def solo(self) -> bool:
        return self._pairs and not self._paired

    def settle(self, fate: Fate, at: float, offset: int, why: str = "") -> None:
        if wake := self.pending:
            self.wake = replace(wake, fate=fate, fate_at=at, fate_offset=offset)
            if why:
                self._note(EventKind.CANCEL, why)

    def armed(self, given: Document, result: Document, message: str | None, turn: Turn, at: float, offset: int) -> None:
        if result.get("stopped") or given.get("stop") is True:
            if self.wake:
                self.wake = replace(self.wake, fate=Fate.STOPPED, fate_at=at, fate_offset=offset)
            self._note(EventKind.STOP, "the agent stopped its loop")
        elif due := as_time(result.get("scheduledFor"), 1000):
            delay = as_time(result.get("clampedDelaySeconds")) or as_time(given.get("delaySeconds"))
            prompt, why = _prompt(given.get("prompt")), safe_line(given.get("reason"))
            began = None if turn.origin is Origin.UNKNOWN else turn.started
            self.wake = Wake(WakeSource.RECORDED, due, at, offset, prompt, why, delay, began)
            self._arm_message, self._wake_job = message, ""
            self._paired = message is not None and message == self._list_message
            self._pairs |= self._paired
            self._note(EventKind.ARM, f"wake armed for {span(delay or due - at)}{why and ': '}{why}", until=due)

    def fall_back(self, at: float, offset: int) -> None:
        """A wake turn failed. The client then arms the same prompt again, once, and records nothing."""
        if self.wake and self.wake.fate is Fate.FIRED and self.wake.source is WakeSource.RECORDED:
            due = -((at + FALLBACK_DELAY) // -MINUTE) * MINUTE
            self.wake = Wake(
                WakeSource.FALLBACK, due, at, offset, self.wake.prompt, turn_started=self.wake.turn_started
            )
            self._note(EventKind.FALLBACK, "the client will retry once", at=at + 0.001, until=due)

    def held(self, turn: Turn) -> None:
        """A wake that comes due during a turn fires when the turn ends."""
        if (wake := self.pending) and turn.started - 5 <= wake.due + wake.slack < turn.last_at:
            self.wake = replace(wake, slack=turn.last_at - wake.due)

    def _found(self, due: float, prompt: object, at: float, offset: int, why: str = "") -> None:
        if wake := self.pending:
            self.wake = replace(wake, due=due, slack=wake.slack if due == wake.due else 0)
        else:
            self.wake = Wake(WakeSource.RECORDED, due, at, offset, _prompt(prompt), why)
            self._note(EventKind.ARM, "the client lists a wake", until=due)

    def carried(self, carry: Document, at: float, offset: int) -> None:
        """A carry is trusted for the wake; its lists of jobs are partial."""
        wakeup = as_dict(carry.get("wakeup"))
        if due := as_time(wakeup.get("scheduledFor"), 1000):
            self._found(due, wakeup.get("prompt"), at, offset, safe_line(wakeup.get("reason")))
        else:
            self.settle(Fate.CANCELLED, at, offset, "the client dropped the wake (Esc, or it was closed)")
        for entry in as_list(carry.get("tasks")) + as_list(carry.get("otherArmed")):
            if safe_line(as_dict(entry).get("id")) not in self.jobs:
                self.created(as_dict(entry), at, offset)
        for ended in as_list(carry.get("ended")):
            self.jobs.pop(safe_line(ended), None)

    def created(self, entry: Document, at: float, offset: int) -> None:
        name = safe_line(entry.get("id"))
        if not name or (name not in self.jobs and len(self.jobs) >= MOST_JOBS):
            return
        known = self.jobs.get(name)
        created = known.created if known else as_time(entry.get("createdAt"), 1000) or at
        age = as_time(entry.get("maxAgeMs"), 1000)
        job = Job(
            name,
            safe_line(entry.get("cron")),
            _prompt(entry.get("prompt")),
            as_time(entry.get("nextFireAt"), 1000),
            created,
            offset,
            recurring=entry.get("recurring") is True,
            durable=entry.get("durable") is not False,
            expires=created + age if age else known and known.expires,
        )
        self.jobs[name] = job if job.due else next_run(job, at)

    def deleted(self, result: Document, at: float, offset: int) -> None:
        self.jobs.pop(name := safe_line(result.get("id")), None)
        if result.get("endedLoopWakeup") or (name and name == self._wake_job):
            self.settle(Fate.STOPPED, at, offset, "the agent deleted its wake")
            if self.wake and self.wake.fate is Fate.CANCELLED:  # the carry came first
                self.wake = replace(self.wake, fate=Fate.STOPPED)

    def list_shown(self, entries: list[Document], message: str | None, at: float, offset: int) -> None:
        """In a CronList result the wake is the one-shot job, not durable, that no CronCreate made."""
        self.listed, self._list_message = True, message
        self._paired |= message is not None and message == self._arm_message
        self._pairs |= self._paired
        shown = {safe_line(entry.get("id")): entry for entry in entries}
        self.jobs = {name: job for name, job in self.jobs.items() if name in shown}
        strangers = {
            name: due
            for name, entry in shown.items()
            if name not in self.jobs and not entry.get("recurring") and entry.get("durable") is False
            if (due := as_time(entry.get("nextFireAt"), 1000))
        }
        expected, prompt = (self.wake.due, self.wake.prompt) if self.wake else (0, "")
        self._wake_job = min(
            strangers,
            key=lambda name: (_prompt(shown[name].get("prompt")) != prompt, abs(strangers[name] - expected)),
            default="",
        )
        if self._wake_job:
            self._found(strangers[self._wake_job], shown.pop(self._wake_job).get("prompt"), at, offset)
        else:
            self.settle(Fate.UNLISTED, at, offset, "the client no longer lists the wake")
        for entry in shown.values():
            self.created(entry, at, offset)

    def job_fired(self, name: object, at: float) -> float | None:
        """Moves the job on, and returns when it was due."""
        job = self.jobs.pop(safe_line(name), None)
        self.unknown_job |= job is None
        if job and job.recurring:
            self.jobs[job.id] = next_run(job, at)
        return job.due if job else None
