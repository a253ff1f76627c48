"""A session's fairies, monitors and background commands, followed through its transcript."""

from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from console.host.files import Document, as_dict
from console.model.history import EventKind
from console.model.session import Task, TaskKind
from console.model.text import excerpt, safe_line
from console.model.times import MINUTE, as_time
from console.sources.claude.records import notices
from console.sources.engram.monitors import script_named

MONITOR_LIFE = 30 * MINUTE
MOST_TASKS = 500
_NOTED = {
    TaskKind.FAIRY: (EventKind.FAIRY, EventKind.FAIRY_END),
    TaskKind.MONITOR: (EventKind.MONITOR, EventKind.MONITOR_END),
}


def is_fairy(status: Document) -> bool:
    return "agent" in str(status.get("taskType")) or _is_workflow(status)


def _is_workflow(status: Document) -> bool:
    return "workflow" in str(status.get("taskType"))


def task_label(text: object) -> str:
    """It may be a whole command line, and it is shown, stored and sent."""
    return excerpt(text, 300) if isinstance(text, str) else ""


class Tasks:
    def __init__(self, note: Callable[..., None]) -> None:
        self._note = note
        self.running: dict[str, Task] = {}
        self.finished: deque[Task] = deque(maxlen=24)
        self._before_compaction: dict[str, Task] = {}
        self._unseen: Task | None = None  # one that the client counts, whose launch we have not read

    @property
    def fairy_out(self) -> bool:
        return bool(self._unseen) or any(task.kind is TaskKind.FAIRY for task in self.running.values())

    @property
    def out(self) -> tuple[Task, ...]:
        return (*self.running.values(), self._unseen) if self._unseen else tuple(self.running.values())

    def counted(self, fairies: int, at: float, offset: int) -> None:
        """A turn's last record says how many agents and workflows are still out."""
        self._unseen = None
        if fairies and not self.fairy_out:
            self._unseen = Task("", TaskKind.FAIRY, "a background agent", at, offset)

    def _start(self, task: Task) -> None:
        for old in list(self.running.values()):
            if old.expires and old.expires < task.started:
                self.end(old.id, "expired", old.expires)
        if len(self.running) >= MOST_TASKS:
            del self.running[next(iter(self.running))]
        self.running[task.id] = task
        if task.kind in _NOTED:
            verb = "resumed" if task.resumed else "started"
            self._note(_NOTED[task.kind][0], f"{task.description} {verb}", until=task.expires, task=task.id)

    def end(self, name: str, outcome: str, at: float) -> None:
        if task := self.running.pop(name, None):
            self.finished.append(replace(task, ended=at, outcome=outcome))
            if task.kind in _NOTED:
                self._note(_NOTED[task.kind][1], f"{task.description} {outcome}", at=at, task=task.id)

    def result(self, given: Document, result: Document, at: float, offset: int) -> None:
        """A launch shows only in a tool's result: its input does not say whether it went to the background."""
        label = task_label(given.get("description"))
        if result.get("status") == "async_launched" and (name := safe_line(result.get("agentId"))):
            self._start(Task(name, TaskKind.FAIRY, task_label(result.get("description")) or label or name, at, offset))
        elif result.get("status") == "async_launched" and (name := safe_line(result.get("taskId"))):
            label, run_id = task_label(result.get("summary")) or label or name, safe_line(result.get("runId"))
            self._start(Task(name, TaskKind.FAIRY, label, at, offset, workflow=_is_workflow(result), run_id=run_id))
        elif name := safe_line(result.get("resumedAgentId")):
            label = next((task.description for task in self.finished if task.id == name), name)
            self._start(Task(name, TaskKind.FAIRY, label, at, offset, resumed=True))
        elif name := safe_line(result.get("backgroundTaskId")):
            self._start(Task(name, TaskKind.SHELL, label or task_label(given.get("command")) or name, at, offset))
        elif "timeoutMs" in result and (name := safe_line(result.get("taskId"))):
            life = as_time(result["timeoutMs"], 1000)
            script = script_named(str(given.get("command")))
            self._start(Task(name, TaskKind.MONITOR, label or name, at, offset, life and at + life, script))
        elif "task_type" in result:
            self.end(safe_line(result.get("task_id")), "stopped", at)

    def opens_a_turn(self, text: object) -> bool:
        """A notice need not, if it may be about a subagent's own command, or if a person stopped the task."""
        if not (found := list(notices(text))):
            return True
        is_for_a_fairy = self.fairy_out and not any(notice.task in self.running for notice in found)
        return not (is_for_a_fairy or all(notice.outcome == "killed" for notice in found))

    def notified(self, text: object, at: float) -> None:
        for name, outcome, parked in notices(text):
            task = self.running.get(name)
            if task is None or (task.resumed and at < task.started):  # a subagent's own task, or a late copy
                continue
            if outcome:
                self.end(name, outcome, at)
            else:
                self.running[name] = replace(task, active_at=at, parked=parked or task.parked)

    def compacted(self) -> None:
        """Each task that still runs is listed again after the boundary, except perhaps a workflow."""
        self._before_compaction = self.running
        self.running = {name: task for name, task in self.running.items() if task.workflow}

    def listed(self, status: Document, at: float, offset: int) -> None:
        name = safe_line(status.get("taskId"))
        if status.get("status") != "running":
            self.end(name, safe_line(status.get("status"), 20), at)
        elif known := self._before_compaction.pop(name, None):
            self.running[name] = known
        elif name and name not in self.running:
            shell = as_dict(status.get("shell"))
            task = Task(name, TaskKind.SHELL, task_label(status.get("description")) or name, at, offset)
            if shell.get("kind") == "monitor":
                script = script_named(str(shell.get("command")))
                task = replace(task, kind=TaskKind.MONITOR, expires=at + MONITOR_LIFE, script=script)
            elif is_fairy(status):
                task = replace(task, kind=TaskKind.FAIRY, workflow=_is_workflow(status))
            self._start(task)
