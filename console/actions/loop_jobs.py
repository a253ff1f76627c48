"""Which of a session's cron jobs belong to its plain loop. It may also hold others, such as a nightly backup."""

from collections.abc import Iterable
from typing import NamedTuple

from console.model.base import Refusal
from console.model.session import Job, Session, Wake, WakeOutcome
from console.model.status import AgentStatus
from console.model.text import has_tag, is_loop_command, safe_line
from console.model.verdict import Cause

NO_JOB = "none"  # what a person names, to say that no job is the loop's


class Jobs(NamedTuple):
    of_the_loop: tuple[Job, ...] = ()
    others: tuple[Job, ...] = ()


def describe(job: Job) -> str:
    return f"cron job {job.id} ({job.cron}): “{safe_line(job.prompt, 120)}”"


def ids_of(jobs: Iterable[Job]) -> tuple[str, ...]:
    return tuple(job.id for job in jobs)


def live_jobs(status: AgentStatus) -> list[Job]:
    session = status.seen.session
    if session is None:
        return []
    return [job for job in session.jobs if job.recurring or job.due]


def sort_jobs(status: AgentStatus, named: tuple[str, ...] = ()) -> Jobs:
    """`named` are the ids that a person says are the loop's. Raises Refusal if only a person could say."""
    jobs = live_jobs(status)
    if missing := set(named).difference(ids_of(jobs), [NO_JOB]):
        raise Refusal(f"it has no cron job {safe_line(', '.join(sorted(missing)))}")
    own = named or _ids_by_the_records(status)
    return Jobs(tuple(job for job in jobs if job.id in own), tuple(job for job in jobs if job.id not in own))


def _ids_by_the_records(status: AgentStatus) -> tuple[str, ...]:
    """Jobs with one prompt are copies of each other. One that an earlier end spared is never the loop's."""
    session = status.seen.session
    if session is None:
        return ()
    jobs = [job for job in live_jobs(status) if job.id not in status.memory.spared_jobs]
    prompts = {job.prompt for job in jobs if _is_marked(job, session)}
    if not prompts:
        prompts = _prompt_of_the_only_job(_may_pace_it(jobs, session, status.verdict.cause), session)
    return ids_of(job for job in jobs if job.prompt in prompts)


def _own_wake(session: Session) -> Wake | None:
    """The newest wake, if the loop has paced itself."""
    if session.wake is None or session.wake.is_one_off:
        return None
    return session.wake


def _is_marked(job: Job, session: Session) -> bool:
    if job.began_loop and not job.has_rival:
        return True
    if has_tag(job.prompt) or is_loop_command(job.prompt):
        return True
    wake = _own_wake(session)
    return wake is not None and job.prompt in (wake.prompt, wake.prompt.removeprefix("/loop "))


def _prompt_of_the_only_job(jobs: list[Job], session: Session) -> set[str]:
    """A session that was never a loop in any other way is one by its job alone."""
    prompts = {job.prompt for job in jobs}
    was_a_loop_anyway = bool(session.loop_typed_at or _own_wake(session))
    if len(prompts) > 1 or (prompts and was_a_loop_anyway):
        how = f"Name it with end --job ID, or --job {NO_JOB}"
        listed = "; ".join(map(describe, jobs))
        raise Refusal(f"its records do not say which job is the loop's. {how}. It has {listed}")
    return prompts


def _may_pace_it(jobs: list[Job], session: Session, trouble: Cause | None) -> list[Job]:
    """The unmarked jobs that could be what wakes the loop."""
    jobs = [job for job in jobs if job.recurring] or jobs
    if trouble is Cause.WAKE_STORM:
        return jobs
    if session.loop_asked:  # nothing was scheduled since
        return []
    wake = _own_wake(session)
    if wake is None:
        return [job for job in jobs if job.created >= session.loop_typed_at]
    if wake.outcome is WakeOutcome.PENDING:
        return []
    return [job for job in jobs if job.created > wake.outcome_at]
