"""The health of each monitor, joined from the transcript, the process table, the supervisor and the cursor files."""

from collections.abc import Iterator

from console.judge.case import Case, make_verdict
from console.model.engram import FORUM_MONITORS, MonitorSigns
from console.model.keys import Action
from console.model.session import Task, TaskKind
from console.model.status import Health, Monitor
from console.model.times import DAY, HOUR, MINUTE
from console.model.verdict import Cause, Code, Finding, State, Verdict

HUMAN_PAUSE = 360  # the forum monitors stop polling for this long after a person types
FIRST_POLL = 60  # the longest that one request may take
_NEVER_POLLED = "it runs, but has never reached its server"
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


def _of_running_script(case: Case, signs: MonitorSigns, task: Task | None) -> tuple[Health, str]:
    """A monitor that cannot reach its server retries for ever, so only its cursor file shows that it works."""
    if signs.stale_after is None:
        return Health.UP, ""
    if signs.polled is None:
        if signs.name in FORUM_MONITORS:  # the first answer is written at once, even while a person is present
            return Health.STALE, _NEVER_POLLED
        starts = [process.started for process in signs.processes]
        if starts and case.lapsed(min(starts) + signs.stale_after):
            return Health.STALE, _NEVER_POLLED
        return Health.GAP, "waiting for its first poll"
    resumed = _resumed_polling(case, signs)
    if not case.passed(resumed):
        return Health.PAUSED, "paused while a person is present"
    if not case.lapsed(max(signs.polled, resumed) + signs.stale_after):
        return Health.UP, ""
    if task and not case.lapsed(task.started + FIRST_POLL):
        return Health.GAP, "waiting for its first poll"
    return Health.STALE, "it runs, but has stopped polling"


def _of_task(case: Case, task: Task) -> Monitor:
    """A monitor that only the transcript shows. One of the forum's would have left a cursor file."""
    if not (case.seen.engram and task.script in FORUM_MONITORS):
        return Monitor(task.description, Health.UP, expires=task.expires)
    if case.lapsed(task.started + FIRST_POLL):
        return Monitor(task.description, Health.STALE, expires=task.expires, note=_NEVER_POLLED)
    return Monitor(task.description, Health.GAP, expires=task.expires, note="waiting for its first poll")


def _of_script(case: Case, signs: MonitorSigns, task: Task | None) -> tuple[Health, str] | None:
    if signs.supervised_alive is False:
        return Health.DOWN, f"its supervisor reports it dead, after {signs.restarts} restarts"
    if any(process.attached is False for process in signs.processes):
        return Health.ORPHAN, "it runs outside the client, so its events reach nobody"
    if any(process.unheard for process in signs.processes):
        return Health.ORPHAN, "its output goes to a file, so its events reach nobody"
    if len(signs.processes) > 1:
        return Health.DUPLICATE, f"{len(signs.processes)} copies are running"
    if signs.processes or signs.supervised_alive:
        return _of_running_script(case, signs, task)
    return _of_script_at_rest(case, signs, task)


def _of_script_at_rest(case: Case, signs: MonitorSigns, task: Task | None) -> tuple[Health, str] | None:
    last = max(signs.polled or 0, _resumed_polling(case, signs))
    in_use = task or (signs.polled and not case.passed(signs.polled + DAY))
    if not in_use:
        return None
    if not case.lapsed(last + case.limits.grace):  # each monitor expires after 30 minutes and is armed again
        return Health.GAP, "between two runs"
    return Health.DOWN, "no process runs it"


def _lapsed_at(case: Case, task: Task) -> float | None:
    """When a monitor that was meant to stand ended, if that was lately."""
    ended = task.ended or task.expires
    if not ended or task in case.loop.tasks or task.outcome not in ("", "expired", "failed"):
        return None
    was_meant_to_stand = (task.expires or case.now) - task.started >= 29 * MINUTE
    if not was_meant_to_stand or not case.passed(ended) or case.passed(ended + 6 * HOUR):
        return None
    return ended


def _lapsed_tasks(case: Case) -> Iterator[Monitor]:
    """Standing monitors that only the transcript knows, which ended and were not started again."""
    session = case.loop.session
    if session is None:
        return
    every = [task for task in (*session.finished, *session.tasks) if task.kind is TaskKind.MONITOR]
    every.sort(key=lambda task: task.started)
    newest_of_each = {task.description: task for task in every}
    for task in newest_of_each.values():
        ended = _lapsed_at(case, task)
        if ended is None or every[-1].started > ended:
            continue
        is_down = case.lapsed(ended + case.limits.grace) and not case.loop.open_turn
        note = f"{task.outcome or 'expired'}, and not started again"
        yield Monitor(task.script or task.description, Health.DOWN if is_down else Health.GAP, note=note)


def assess(case: Case) -> tuple[Monitor, ...]:
    tasks = case.loop.running(TaskKind.MONITOR)
    by_script = {task.script: task for task in tasks if task.script}
    found: dict[str, Monitor] = {}
    for signs in case.seen.engram.monitors if case.seen.engram else ():
        task = by_script.get(signs.name)
        if judged := _of_script(case, signs, task):
            owner = task or by_script.get("supervisor")
            expires = owner.expires if owner else None
            found[signs.name] = Monitor(signs.name, judged[0], signs.polled, expires, judged[1])
    others = [_of_task(case, task) for task in tasks if task.script not in found]
    return (*found.values(), *others, *(each for each in _lapsed_tasks(case) if each.name not in found))


def cut_off(case: Case) -> Verdict | None:
    """A loop that only its monitors can wake, none of which hears its server."""
    turn = case.loop.last_turn
    if turn is None or case.marker is None or not case.marker.on_call:
        return None
    listeners = [monitor for monitor in assess(case) if monitor.name != "supervisor"]
    deaf = [monitor for monitor in listeners if monitor.health is Health.STALE]
    if not deaf or any(monitor.health not in (Health.STALE, Health.DOWN, Health.ORPHAN) for monitor in listeners):
        return None
    since = max(monitor.polled or turn.last_at for monitor in deaf)
    if not case.lapsed(since + case.limits.grace):
        return None
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        since,
        case.loop.at(turn.offset, "the last turn"),
        summary="Only a monitor can wake it, and none of its monitors is reaching its server.",
        advice="Check that the forum is up, and that the agent's token is valid.",
        remedy=Action.ATTACH,
    )


def findings(case: Case, verdict: Verdict) -> Iterator[Finding]:
    resting = verdict.state in (State.OFF, State.STOPPING) or case.loop.gone
    for monitor in assess(case):
        if (code := _CODES.get(monitor.health)) and not (resting and code is Code.MONITOR_DOWN):
            yield Finding(code, f"Monitor {monitor.name}: {monitor.note}.")
