"""The steps that follow fairies, monitors and background commands."""

from msgspec.structs import replace

from console.judge.timeline.state import LoopState, Tasks
from console.model import events
from console.model.events import TaskNews
from console.model.session import SinceLastArm, Task, TaskKind

MOST_TASKS = 500


def _end(tasks: Tasks, name: str, outcome: str, at: float) -> None:
    if task := tasks.running.pop(name, None):
        tasks.finished.append(replace(task, ended=at, outcome=outcome))


def _start(tasks: Tasks, task: Task) -> None:
    for old in list(tasks.running.values()):
        if old.expires and old.expires < task.started:
            _end(tasks, old.id, "expired", old.expires)
    if len(tasks.running) >= MOST_TASKS:
        del tasks.running[next(iter(tasks.running))]
    tasks.running[task.id] = task


def task_began(state: LoopState, event: events.TaskBegan) -> None:
    task = event.task
    if task.resumed:
        label = next((each.description for each in state.tasks.finished if each.id == task.id), task.description)
        task = replace(task, description=label)
    _start(state.tasks, task)
    if task.kind is TaskKind.MONITOR:
        state.since_last_arm = SinceLastArm()


def task_ended(state: LoopState, event: events.TaskEnded) -> None:
    _end(state.tasks, event.task, event.outcome, event.at)


def task_listed(state: LoopState, event: events.TaskListed) -> None:
    tasks = state.tasks
    if known := tasks.before_compaction.pop(event.task.id, None):
        tasks.running[known.id] = known
    elif event.task.id not in tasks.running:
        _start(tasks, event.task)


def forget_until_listed(tasks: Tasks) -> None:
    """Each task that still runs is listed again after a compaction, except perhaps a workflow."""
    tasks.before_compaction = tasks.running
    tasks.running = {name: task for name, task in tasks.running.items() if task.workflow}


def fairies_counted(state: LoopState, event: events.FairiesCounted) -> None:
    tasks = state.tasks
    tasks.uncounted = None
    if event.count and not tasks.has_a_fairy:
        tasks.uncounted = Task("", TaskKind.FAIRY, "a background agent", event.at, event.offset)


def _take_news(tasks: Tasks, news: tuple[TaskNews, ...], at: float) -> None:
    for name, outcome, parked in news:
        task = tasks.running.get(name)
        if task is None or (task.resumed and at < task.started):  # a subagent's own task, or a late copy
            continue
        if outcome:
            _end(tasks, name, outcome, at)
        else:
            tasks.running[name] = replace(task, active_at=at, parked=parked or task.parked)


def tasks_reported(state: LoopState, event: events.TasksReported) -> None:
    state.queued_since = None
    _take_news(state.tasks, event.news, event.at)


def _opens_a_turn(tasks: Tasks, news: tuple[TaskNews, ...]) -> bool:
    """A notice need not, if it may be about a subagent's own command, or if a person stopped the task."""
    if not news:
        return True
    if tasks.has_a_fairy and not any(each.task in tasks.running for each in news):
        return False
    return any(each.outcome != "killed" for each in news)


def queued(state: LoopState, event: events.Queued) -> None:
    state.queued_at = event.at
    if state.queued_since is None and _opens_a_turn(state.tasks, event.news):
        state.queued_since = event.at
    _take_news(state.tasks, event.news, event.at)


def queue_served(state: LoopState, _: events.QueueServed) -> None:
    state.queued_since = None
