"""What counts as life in an aspirations agent, and how each release is restarted."""

from console.judge.case import Case
from console.judge.findings.checks import SKEW
from console.model.aspirations import AspirationsState
from console.model.observation import Observation
from console.model.times import HOUR, MINUTE

QUIET_DIARY = 15 * MINUTE
LONGEST_GOAL = 4 * HOUR
RECENT_BLOCK = 5 * MINUTE


def is_april_release(seen: Observation) -> bool:
    return bool(seen.aspirations and seen.aspirations.is_april_release(seen.home))


def restart_commands(seen: Observation) -> tuple[str, ...]:
    """A runner that died leaves the state RUNNING, which a plain /start refuses."""
    if seen.aspirations and seen.aspirations.state != "RUNNING":
        return (f"/start {seen.name}",)
    if is_april_release(seen):
        return (f"/stop {seen.name}", f"/start {seen.name}")
    return (f"/start {seen.name} --recover",)


def restart_advice(seen: Observation) -> str:
    return f"Revive it, which types {', then '.join(restart_commands(seen))} in Claude Code."


def unless_future(case: Case, at: float | None) -> float | None:
    """A time in the future is no sign of life."""
    return at if at and case.passed(at - SKEW) else None


def newest(case: Case, *times: float | None) -> float:
    return max(unless_future(case, at) or 0 for at in times)


def within(case: Case, at: float | None, seconds: float) -> bool:
    return bool(at and not case.lapsed(at + seconds))


def waits_on_task(case: Case, files: AspirationsState) -> bool:
    return any(task.expires is None or not case.passed(task.expires) for task in files.tasks)


def at_work(case: Case, files: AspirationsState) -> str:
    """Work that the project itself accepts as a reason for silence."""
    if within(case, files.executing, LONGEST_GOAL):
        return "A goal is executing."
    return "It is waiting on a job or a sub-agent." if waits_on_task(case, files) else ""


def transcript_heard(case: Case) -> float:
    """A run of API errors does not count."""
    session = case.loop.session
    turn = case.loop.open_turn
    return newest(case, session and session.replied_at, turn and turn.last_at)


def excuse(case: Case, files: AspirationsState) -> str:
    """A live runner process is no excuse: it may be sitting at its prompt."""
    if work := at_work(case, files):
        return work
    return "Its transcript is active." if within(case, transcript_heard(case), files.thresholds.fresh_reply) else ""


def person_there(case: Case, files: AspirationsState) -> bool:
    return within(case, case.loop.session and case.loop.session.human_at, files.thresholds.fresh_reply)


def last_write(case: Case, files: AspirationsState) -> float:
    """The newest of the files that only a starting or a running loop writes."""
    return newest(
        case, files.heartbeat, files.diary, files.loop_active, files.state_at, files.runner.started, *files.blocks
    )


def signs_of_life(case: Case, files: AspirationsState) -> str:
    """The best sign, in words. Empty if there is none."""
    if within(case, files.heartbeat, files.thresholds.stale):
        return "Its heartbeat is fresh."
    if within(case, files.diary, QUIET_DIARY) or within(case, max(files.blocks, default=None), RECENT_BLOCK):
        return "Its diary or its stop hook is active."
    if within(case, newest(case, files.state_at, files.runner.started), QUIET_DIARY):
        return "It has just been started."
    if files.heartbeat is None:  # the April release has none
        if within(case, unless_future(case, files.loop_active), files.thresholds.stale):
            return "It has lately entered its loop."
        if within(case, unless_future(case, files.memory_at), QUIET_DIARY):
            return "Its working memory is being written."
    return excuse(case, files)
