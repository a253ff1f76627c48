"""The wake and the cron jobs of a session, followed through its transcript."""

import re
from collections.abc import Callable
from datetime import tzinfo

from msgspec.structs import replace

from console.host.files import Document, as_dict, as_list
from console.model.cron import EARLY, next_run, with_clients_offset
from console.model.history import EventKind
from console.model.session import Fate, Job, Origin, Session, Turn, Wake, WakeSource
from console.model.text import has_tag, paragraphs, safe_line
from console.model.times import DAY, HOUR, MINUTE, as_time, span
from console.sources.claude.jobs import MOST_JOBS

FALLBACK_DELAY = 20 * MINUTE
OLD_JOB_LIFE = 7 * DAY  # with clients that state none


def _prompt(value: object) -> str:
    return paragraphs(value, 2000)


class Schedule:
    def __init__(self, note: Callable[..., None], zone: tzinfo | None) -> None:
        self._zone = zone
        self.loop_typed_at = 0.0
        self._note = note
        self.wake: Wake | None = None
        self.jobs: dict[str, Job] = {}
        self.listed = False  # a CronList has shown every job
        self.unknown_job = False  # one has fired whose making we have not read
        self.loop_asked: float | None = None
        self.dropped_at: float | None = None
        self._typed_loop = ""
        self._scheduled_at = 0.0  # when the agent last armed a wake, or made or deleted a job
        self._in_loop = False  # the newest arm was a /loop iteration's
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

    @property
    def loop_prompt(self) -> str:
        job_prompt = next((job.prompt for job in self.jobs.values() if job.recurring), "")
        if self.loop_asked:
            return self._typed_loop
        if self.wake and not (job_prompt and (self.wake.lone or self.wake.fate is Fate.STOPPED)):
            return self.wake.prompt
        return job_prompt or self._typed_loop

    def inherit(self, before: Session) -> None:
        self.wake = before.wake and replace(before.wake, offset=0, fate_offset=0)
        self.jobs = {job.id: replace(job, offset=0) for job in before.jobs}
        self.loop_asked = before.loop_asked
        self.loop_typed_at = before.loop_typed_at
        self._typed_loop = before.loop_prompt if before.loop_asked else ""

    def file_began(self, at: float) -> None:
        """A resume restores only the jobs that the file itself records."""
        self.jobs = {name: job if job.durable else replace(job, carried_at=at) for name, job in self.jobs.items()}

    def _agent_scheduled(self, at: float) -> None:
        self.loop_asked, self._scheduled_at = None, at
        self.jobs = {name: job for name, job in self.jobs.items() if job.due or not job.carried_at}

    def asked_to_loop(self, prompt: str, at: float) -> None:
        self.loop_asked, self._typed_loop = at, _prompt(prompt)
        self.loop_typed_at = at
        # An older client can write a session's first reply before its prompt.
        if answer := next((job for job in self.jobs.values() if job.own and job.created > at), None):
            self.jobs[answer.id] = replace(answer, began_loop=True)
            self.loop_asked = None

    def origin_of(self, prompt: str, at: float) -> Origin | None:
        """Older clients mark no fire, but its prompt is that of the wake or of a job."""
        wake, prompt = self.pending, _prompt(prompt)
        if wake and wake.prompt == prompt and wake.due <= at + EARLY:
            return Origin.WAKE
        return Origin.CRON if any(job.prompt == prompt for job in self.jobs.values()) else None

    def settle(self, fate: Fate, at: float, offset: int, why: str = "") -> None:
        if wake := self.pending:
            self.wake = replace(wake, fate=fate, fate_at=at, fate_offset=offset)
            if why:
                self._note(EventKind.CANCEL, why)

    def armed(self, given: Document, result: Document, message: str | None, turn: Turn, at: float, offset: int) -> None:
        self._agent_scheduled(at)
        if result.get("stopped") or given.get("stop") is True:
            last = self.wake or Wake(WakeSource.RECORDED, at, at, offset, self._typed_loop, lone=not self._typed_loop)
            self.wake = replace(last, fate=Fate.STOPPED, fate_at=at, fate_offset=offset)
            self._note(EventKind.STOP, "the agent stopped its loop")
        elif due := as_time(result.get("scheduledFor"), 1000):
            delay = as_time(result.get("clampedDelaySeconds")) or as_time(given.get("delaySeconds"))
            prompt, why = _prompt(given.get("prompt")), safe_line(given.get("reason"))
            began = None if turn.origin is Origin.UNKNOWN else turn.started
            repeats = turn.origin is Origin.WAKE or (self.wake and not self.wake.lone and self.wake.prompt == prompt)
            lone = result.get("outsideLoop") is True and not (repeats or has_tag(prompt) or self._typed_loop)
            self.wake = Wake(WakeSource.RECORDED, due, at, offset, prompt, why, delay, began, lone=lone)
            beside = [job for job in self.jobs.values() if job.created >= turn.started]
            self.jobs |= {job.id: replace(job, began_loop=False) for job in beside}
            self._in_loop = not has_tag(prompt) and result.get("outsideLoop") is not True
            self._arm_message, self._wake_job = message, ""
            self._paired = message is not None and message == self._list_message
            self._pairs |= self._paired
            self._note(EventKind.ARM, f"wake armed for {span(delay or due - at)}{why and ': '}{why}", until=due)

    def iteration_ended(self, at: float, offset: int) -> None:
        """Before 2.1.319, a /loop iteration that arms nothing also gets the fallback."""
        if self._in_loop:
            self.fall_back(at, offset)

    def fall_back(self, at: float, offset: int) -> None:
        """A wake turn failed. The client then arms the same prompt again, once, and records nothing."""
        if self.wake and self.wake.fate is Fate.FIRED and self.wake.source is WakeSource.RECORDED:
            due = -((at + FALLBACK_DELAY) // -MINUTE) * MINUTE
            prompt, began, lone = self.wake.prompt, self.wake.turn_started, self.wake.lone
            self.wake = Wake(WakeSource.FALLBACK, due, at, offset, prompt, turn_started=began, lone=lone)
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
        elif self.pending:
            self.dropped_at = at
            self.settle(Fate.CANCELLED, at, offset, "the client dropped the wake (Esc, or it was closed)")
        for entry in map(as_dict, as_list(carry.get("tasks"))):
            self._carried_job(entry, at, offset, None)
        for entry in map(as_dict, as_list(carry.get("otherArmed"))):
            known = self.jobs.get(safe_line(entry.get("id")))
            self._carried_job(entry, at, offset, None if known and not known.carried_at else at)
        for ended in as_list(carry.get("ended")):
            if self.jobs.pop(safe_line(ended), None):
                self.dropped_at = at

    def _carried_job(self, entry: Document, at: float, offset: int, carried_at: float | None) -> None:
        if (name := safe_line(entry.get("id"))) not in self.jobs:
            self.created({"durable": False} | entry, at, offset)
        if name in self.jobs:
            self.jobs[name] = replace(self.jobs[name], carried_at=carried_at)

    def made(self, given: Document, result: Document, turn: Turn, at: float, offset: int) -> None:
        ours = {"own": True, "began_loop": self.loop_asked == turn.started}
        self._agent_scheduled(at)
        self.created({"durable": False, "maxAgeMs": OLD_JOB_LIFE * 1000} | given | result | ours, at, offset)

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
            began_loop=entry.get("began_loop") is True or bool(known and known.began_loop),
            own=entry.get("own") is True or bool(known and known.own),
            utc_offset=known.utc_offset if known else None,
        )
        job = with_clients_offset(job, self._zone)
        if known and known.due and (job.due is None or known.due < at):  # being listed does not excuse a missed fire
            job = replace(job, due=known.due, jitter=known.jitter, offset=known.offset)
        self.jobs[name] = job if job.due else next_run(job, at, self._zone)

    def deleted(self, result: Document, at: float, offset: int) -> None:
        self._agent_scheduled(at)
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
        before, self.jobs = self.jobs, {name: job for name, job in self.jobs.items() if name in shown}
        strangers = {
            name: due
            for name, entry in shown.items()
            if name not in self.jobs and (due := self._due_as_wake(entry, at))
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
        for name, job in before.items():
            if job.carried_at and name in self.jobs:
                self.jobs[name] = replace(self.jobs[name], carried_at=at)
            elif job.carried_at and job.recurring and job.carried_at > self._scheduled_at:
                self.jobs[name] = replace(job, due=None)  # lost in a restart, which is no end of the loop

    def _due_as_wake(self, entry: Document, at: float) -> float | None:
        """When a listed job is due, if it can be the wake. Older clients list the wake as a daily job, with no time."""
        if entry.get("durable") is not False:
            return None
        if due := as_time(entry.get("nextFireAt"), 1000):
            return None if entry.get("recurring") else due
        cron = safe_line(entry.get("cron"))
        has_its_prompt = self.wake and self.wake.prompt == _prompt(entry.get("prompt"))
        if not re.fullmatch(r"\d+ \d+ \* \* \*", cron) or (entry.get("recurring") and not has_its_prompt):
            return None
        if has_its_prompt and (wake := self.pending):
            return wake.due
        return next_run(Job("", cron, "", None, at), at - 12 * HOUR, self._zone).due

    def job_fired(self, name: object, prompt: str, at: float) -> float | None:
        """Moves the job on, and returns when it was due. Older clients give no id, only the prompt."""
        job = self.jobs.get(safe_line(name)) if name else self._likeliest_job(_prompt(prompt), at)
        if job is None:
            self.unknown_job = True
            return None
        job = replace(job, carried_at=job.carried_at and at)
        if not job.recurring:
            del self.jobs[job.id]
        elif job.due and job.expires and at >= job.expires:  # that was its last fire
            self.jobs[job.id] = replace(job, due=None)
        else:
            outlived = job.expires and at >= job.expires
            self.jobs[job.id] = next_run(replace(job, expires=None) if outlived else job, at + 1, self._zone)
        return job.due

    def prompt_of(self, name: object) -> str:
        job = self.jobs.get(safe_line(name))
        return job.prompt if job else ""

    def _likeliest_job(self, prompt: str, at: float) -> Job | None:
        jobs = [job for job in self.jobs.values() if job.prompt == prompt]
        jobs = jobs or [job for job in self.jobs.values() if job.due and job.due <= at + EARLY]
        return min(jobs, key=lambda job: job.due or at, default=None)
