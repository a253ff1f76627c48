"""The steps that follow cron jobs, and the client's own lists of what it has scheduled."""

import re

from msgspec.structs import replace

from console.judge.timeline.state import LoopState, Schedule
from console.judge.timeline.wakes import agent_scheduled, settle, wake_stated
from console.model import events
from console.model.cron import EARLY, MOST_JOBS, next_run, with_clients_offset
from console.model.events import Event, StatedJob, StatedWake
from console.model.session import Job, SinceLastArm, WakeOutcome
from console.model.times import HOUR

_DAILY = re.compile(r"\d+ \d+ \* \* \*")


def file_began(schedule: Schedule, at: float) -> None:
    """A resume restores only the jobs that the file itself records."""
    for job in list(schedule.jobs.values()):
        if not job.durable:
            schedule.jobs[job.id] = replace(job, carried_at=at)


def _new_job(stated: StatedJob, event: Event) -> Job:
    created = stated.created or event.at
    return Job(
        stated.id,
        stated.cron,
        stated.prompt,
        stated.due,
        created,
        event.offset,
        recurring=stated.recurring,
        durable=stated.durable,
        expires=created + stated.life if stated.life else None,
    )


def _restated(known: Job, stated: StatedJob, event: Event) -> Job:
    job = replace(known, cron=stated.cron, prompt=stated.prompt, recurring=stated.recurring, carried_at=None)
    job = replace(job, durable=stated.durable)
    if stated.life:
        job = replace(job, expires=known.created + stated.life)
    is_overdue = known.due is not None and known.due < event.at  # being listed does not excuse a missed fire
    if is_overdue or (known.due and stated.due is None):
        return job
    return replace(job, due=stated.due, jitter=0, offset=event.offset)


def _keep(schedule: Schedule, stated: StatedJob, event: Event) -> None:
    known = schedule.jobs.get(stated.id)
    if not stated.id or (known is None and len(schedule.jobs) >= MOST_JOBS):
        return
    job = _restated(known, stated, event) if known else _new_job(stated, event)
    if job.due is None:
        job = next_run(job, event.at, schedule.zone)
    elif job.due == stated.due:
        job = with_clients_offset(job, schedule.zone)
    schedule.jobs[job.id] = job


def _note_any_rival(schedule: Schedule, turn_started: float) -> None:
    """The first job to answer `/loop INTERVAL PROMPT` may be an aside, unless it has that very prompt."""
    typed_prompt = "".join(schedule.typed_loop.split(maxsplit=2)[2:])
    made = [job for job in schedule.jobs.values() if job.own and job.created >= turn_started]
    for job in made:
        has_rival = any(other.recurring and other.prompt != job.prompt for other in made)
        if job.began_loop and has_rival and job.prompt != typed_prompt:
            schedule.jobs[job.id] = replace(job, has_rival=True)


def job_made(state: LoopState, event: events.JobMade) -> None:
    schedule = state.schedule
    began_loop = state.turn is not None and schedule.loop_asked == state.turn.started
    agent_scheduled(schedule, event.at)
    _keep(schedule, event.job, event)
    if job := schedule.jobs.get(event.job.id):
        schedule.jobs[job.id] = replace(job, own=True, began_loop=began_loop)
    if state.turn:
        _note_any_rival(schedule, state.turn.started)
    state.since_last_arm = SinceLastArm()


def take_an_early_answer(schedule: Schedule, loop_typed_at: float) -> None:
    """Of the jobs that were made since /loop was typed, the first paces the loop, unless a wake does."""
    if schedule.wake and schedule.wake.armed_at > loop_typed_at:
        return
    answer = next((job for job in schedule.jobs.values() if job.own and job.created > loop_typed_at), None)
    if answer:
        schedule.jobs[answer.id] = replace(answer, began_loop=True)
        _note_any_rival(schedule, loop_typed_at)


def jobs_known(state: LoopState, event: events.JobsKnown) -> None:
    for job in event.jobs:
        state.schedule.jobs[job.id] = next_run(job, event.at, state.schedule.zone)


def job_deleted(state: LoopState, event: events.JobDeleted) -> None:
    schedule = state.schedule
    agent_scheduled(schedule, event.at)
    schedule.jobs.pop(event.job, None)
    is_the_wake = event.was_the_wake or (event.job and event.job == schedule.wake_job)
    if not is_the_wake or schedule.wake is None:
        return
    settle(schedule, WakeOutcome.STOPPED, event)
    if schedule.wake.outcome is WakeOutcome.CANCELLED:  # the carry came first
        schedule.wake = replace(schedule.wake, outcome=WakeOutcome.STOPPED)


def _carry(schedule: Schedule, stated: StatedJob, event: Event, carried_at: float | None) -> None:
    if stated.id not in schedule.jobs:
        _keep(schedule, stated, event)
    if job := schedule.jobs.get(stated.id):
        schedule.jobs[job.id] = replace(job, carried_at=carried_at)


def schedule_carried(state: LoopState, event: events.ScheduleCarried) -> None:
    schedule = state.schedule
    if event.wake:
        wake_stated(schedule, event.wake, event)
    elif schedule.pending:
        schedule.dropped_at = event.at
        settle(schedule, WakeOutcome.CANCELLED, event)
    for stated in event.restorable:
        _carry(schedule, stated, event, None)
    for stated in event.others:
        known = schedule.jobs.get(stated.id)
        is_restorable = known is not None and not known.carried_at
        _carry(schedule, stated, event, None if is_restorable else event.at)
    for name in event.ended:
        if schedule.jobs.pop(name, None):
            schedule.dropped_at = event.at


def _due_as_wake(schedule: Schedule, stated: StatedJob, at: float) -> float | None:
    """When a listed job is due, if it can be the wake. Older clients list the wake as a daily job, with no time."""
    if stated.durable:
        return None
    if stated.due:
        return None if stated.recurring else stated.due
    has_its_prompt = schedule.wake is not None and schedule.wake.prompt == stated.prompt
    if not _DAILY.fullmatch(stated.cron) or (stated.recurring and not has_its_prompt):
        return None
    if has_its_prompt and schedule.pending:
        return schedule.pending.due
    return next_run(Job("", stated.cron, "", None, at), at - 12 * HOUR, schedule.zone).due


def _listed_wake(schedule: Schedule, event: events.JobsListed) -> tuple[StatedJob, float] | None:
    """The wake is the one-shot job, not durable, that the agent did not make as a job."""
    prompt = schedule.wake.prompt if schedule.wake else ""
    expected = schedule.wake.due if schedule.wake else 0
    candidates = []
    for stated in event.jobs:
        due = None if stated.id in schedule.jobs else _due_as_wake(schedule, stated, event.at)
        if due:
            candidates.append((stated, due))
    return min(candidates, key=lambda each: (each[0].prompt != prompt, abs(each[1] - expected)), default=None)


def _keep_carried_jobs(schedule: Schedule, before: dict[str, Job], at: float) -> None:
    """A job from before /clear that is no longer listed was lost in a restart, which is no end of the loop."""
    for job in before.values():
        if not job.carried_at:
            continue
        if job.id in schedule.jobs:
            schedule.jobs[job.id] = replace(schedule.jobs[job.id], carried_at=at)
        elif job.recurring and job.carried_at > schedule.scheduled_at:
            schedule.jobs[job.id] = replace(job, due=None)


def jobs_listed(state: LoopState, event: events.JobsListed) -> None:
    schedule = state.schedule
    schedule.is_listed = True
    schedule.list_reply = event.reply
    schedule.newest_paired |= bool(event.reply) and event.reply == schedule.arm_reply
    schedule.ever_paired |= schedule.newest_paired
    before = schedule.jobs
    shown = {stated.id for stated in event.jobs}
    schedule.jobs = {name: job for name, job in before.items() if name in shown}
    schedule.wake_job = ""
    if listed := _listed_wake(schedule, event):
        stated, due = listed
        schedule.wake_job = stated.id
        wake_stated(schedule, StatedWake(due, stated.prompt, ""), event)
    else:
        settle(schedule, WakeOutcome.UNLISTED, event)
    for stated in event.jobs:
        if stated.id != schedule.wake_job:
            _keep(schedule, stated, event)
    _keep_carried_jobs(schedule, before, event.at)


def _likeliest_job(schedule: Schedule, prompt: str, at: float) -> Job | None:
    jobs = [job for job in schedule.jobs.values() if job.prompt == prompt]
    jobs = jobs or [job for job in schedule.jobs.values() if job.due and job.due <= at + EARLY]
    return min(jobs, key=lambda job: job.due or at, default=None)


def fire_job(schedule: Schedule, name: str, prompt: str, at: float) -> Job | None:
    """Moves the job on, and returns it as it was. Older clients give no id, only the prompt."""
    fired = schedule.jobs.get(name) if name else _likeliest_job(schedule, prompt, at)
    if fired is None:
        schedule.has_unknown_job = True
        return None
    job = replace(fired, carried_at=at) if fired.carried_at else fired
    has_expired = job.expires is not None and at >= job.expires
    if not job.recurring:
        del schedule.jobs[job.id]
    elif has_expired and job.due:  # that was its last fire
        schedule.jobs[job.id] = replace(job, due=None)
    elif has_expired:  # it has outlived the age that we took it to have
        schedule.jobs[job.id] = next_run(replace(job, expires=None), at + 1, schedule.zone)
    else:
        schedule.jobs[job.id] = next_run(job, at + 1, schedule.zone)
    return fired
