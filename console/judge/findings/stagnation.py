"""Findings for a loop that wakes on time, and gets nowhere."""

from collections import Counter
from collections.abc import Iterator

from console.judge.case import Case
from console.model.progress import is_several
from console.model.text import safe_line
from console.model.verdict import Code, Finding, State, Verdict

MOST_JOBS_WITH_ONE_PROMPT = 5  # on different schedules, as for each day of a working week


def _failing_calls(case: Case) -> Iterator[Finding]:
    if case.loop.session and is_several(case.loop.session.stagnation.failing_wakes):
        yield Finding(Code.CALLS_FAILING, "Every call that it made at its last several wakes has failed.")


def _same_words(case: Case) -> Iterator[Finding]:
    session = case.loop.session
    if session and is_several(session.stagnation.repeating_wakes):
        words = safe_line(session.question or session.last_words, 200)
        yield Finding(Code.SAME_WORDS, f"Its last several wakes did no work, and each ended with “{words}”")


def _copies_of_a_job(case: Case) -> Iterator[Finding]:
    jobs = [job for job in case.loop.jobs if job.recurring and job.due and job.prompt]
    for prompt, number in Counter(job.prompt for job in jobs).items():
        schedules = {job.cron for job in jobs if job.prompt == prompt}
        if len(schedules) < number or number > MOST_JOBS_WITH_ONE_PROMPT:
            yield Finding(Code.JOB_COPIES, f"{number} of its cron jobs have the one prompt “{safe_line(prompt, 80)}”")


def findings(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if verdict.state in (State.DEAD, State.UNKNOWN, State.OFF, State.STOPPING):
        return
    yield from _failing_calls(case)
    yield from _same_words(case)
    yield from _copies_of_a_job(case)
