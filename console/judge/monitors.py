"""The health of each monitor, joined from the transcript, the process table, the supervisor and the cursor files."""

from collections.abc import Iterator

from console.judge.case import Case
from console.model.engram import MonitorSigns
from console.model.report import Health, Monitor
from console.model.session import Task, TaskKind
from console.model.times import DAY, HOUR, MINUTE
from console.model.verdict import Code, Finding, State, Verdict

HUMAN_PAUSE = 360  # the forum monitors stop polling for this long after a person types
_CODES = {
    Health.DOWN: Code.MONITOR_DOWN,
    Health.STALE: Code.MONITOR_STALE,
    Health.ORPHAN: Code.MONITOR_ORPHAN,
    Health.DUPLICATE: Code.MONITOR_DUPLICATE,
}


def heard(case: Case) -> bool:
    """Whether a monitor process runs whose events can reach the agent."""
    signs = case.seen.engram.monitors if case.seen.engram else ()
    return any(process.attached is not False and not process.unheard for each in signs for process in each.processes)


def _resumed_polling(case: Case, signs: MonitorSigns) -> float:
    activity = case.seen.presence and case.seen.presence.activity
    return activity + HUMAN_PAUSE if signs.pauses and activity and activity <= case.now else 0


def _of_script(case: Case, signs: MonitorSigns, task: Task | None) -> tuple[Health, str] | None:
    if signs.supervised_alive is False:
        return Health.DOWN, f"its supervisor reports it dead, after {signs.restarts} restarts"
    if any(process.attached is False for process in signs.processes):
        return Health.ORPHAN, "it runs outside the client, so its events reach nobody"
    if any(process.unheard for process in signs.processes):
        return Health.ORPHAN, "its output goes to a file, so its events reach nobody"
    if len(signs.processes) > 1:
        return Health.DUPLICATE, f"{len(signs.processes)} copies are running"
    last = max(signs.polled or 0, _resumed_polling(case, signs))
    if signs.processes or signs.supervised_alive:
        if not case.passed(_resumed_polling(case, signs)):
            return Health.PAUSED, "paused while a person is present"
        if (
            signs.polled
            and signs.stale_after
            and case.lapsed(max(last, task.started if task else 0) + signs.stale_after)
        ):
            return Health.STALE, "it runs, but has stopped polling"
        return Health.UP, ""
    in_use = task or (signs.polled and not case.passed(signs.polled + DAY))
    if not in_use:
        return None
    if not case.lapsed(last + case.limits.grace):  # each monitor expires after 30 minutes and is armed again
        return Health.GAP, "between two runs"
    return Health.DOWN, "no process runs it"


def _lapsed_tasks(case: Case) -> Iterator[Monitor]:
    """Standing monitors that only the transcript knows, which ended and were not started again."""
    session = case.run.session
    every = [task for task in (*session.finished, *session.tasks) if task.kind is TaskKind.MONITOR] if session else []
    for task in {task.description: task for task in sorted(every, key=lambda task: task.started)}.values():
        ended = task.ended or task.expires
        standing = (task.expires or case.now) - task.started >= 29 * MINUTE and task.outcome in (
            "",
            "expired",
            "failed",
        )
        if task in case.run.tasks or not (standing and ended and case.passed(ended)) or case.passed(ended + 6 * HOUR):
            continue
        if not any(other.started > ended for other in every):
            down = case.lapsed(ended + case.limits.grace) and not case.run.open_turn
            note = f"{task.outcome or 'expired'}, and not started again"
            yield Monitor(task.script or task.description, Health.DOWN if down else Health.GAP, note=note)


def assess(case: Case) -> tuple[Monitor, ...]:
    tasks = case.run.running(TaskKind.MONITOR)
    by_script = {task.script: task for task in tasks if task.script}
    found: dict[str, Monitor] = {}
    for signs in case.seen.engram.monitors if case.seen.engram else ():
        task = by_script.get(signs.name)
        if judged := _of_script(case, signs, task):
            expires = (owner := task or by_script.get("supervisor")) and owner.expires
            found[signs.name] = Monitor(signs.name, judged[0], signs.polled, expires, judged[1])
    others = [Monitor(task.description, Health.UP, expires=task.expires) for task in tasks if task.script not in found]
    return (*found.values(), *others, *(each for each in _lapsed_tasks(case) if each.name not in found))


def findings(case: Case, verdict: Verdict) -> Iterator[Finding]:
    resting = verdict.state in (State.OFF, State.STOPPING) or case.run.gone
    for monitor in assess(case):
        if (code := _CODES.get(monitor.health)) and not (resting and code is Code.MONITOR_DOWN):
            yield Finding(code, f"Monitor {monitor.name}: {monitor.note}.")
