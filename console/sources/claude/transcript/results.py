"""What the result of a call tells: a wake armed, a job made, a task launched, or the loop ended."""

import os
import re
import shlex

from msgspec import Raw, Struct

from console.host.files import Document, as_dict, as_list
from console.model import events
from console.model.engram import MARKER_FILE
from console.model.events import Event, StatedJob, StatedWake
from console.model.session import LONGEST_PROMPT, Task, TaskKind
from console.model.text import excerpt, paragraphs, safe_line
from console.model.times import DAY, MINUTE, as_time
from console.sources.claude.transcript.records import fields
from console.sources.engram.monitors import script_named

OLD_JOB_LIFE = 7 * DAY  # with clients that state none
MONITOR_LIFE = 30 * MINUTE
_TASK_TOOLS = frozenset(("Agent", "Task", "Workflow", "PowerShell", "Monitor", "SendMessage", "TaskStop", "KillShell"))
_MAY_END_A_LOOP = re.compile(rb"loop end|loop-mode")


class Call(Struct, frozen=True, gc=False):
    tool: str
    input: Raw
    reply: str
    at: float


def task_label(text: object) -> str:
    """It may be a whole command line."""
    return excerpt(text, 300) if isinstance(text, str) else ""


def _is_workflow(status: Document) -> bool:
    return "workflow" in str(status.get("taskType"))


def is_fairy(status: Document) -> bool:
    return "agent" in str(status.get("taskType")) or _is_workflow(status)


def _stated_job(entry: Document, *, durable_unless_said: bool, life: float | None = None) -> StatedJob:
    return StatedJob(
        id=safe_line(entry.get("id")),
        cron=safe_line(entry.get("cron")),
        prompt=paragraphs(entry.get("prompt"), LONGEST_PROMPT),
        due=as_time(entry.get("nextFireAt"), 1000),
        created=as_time(entry.get("createdAt"), 1000),
        life=as_time(entry.get("maxAgeMs"), 1000) or life,
        recurring=entry.get("recurring") is True,
        durable=entry.get("durable", durable_unless_said) is not False,
    )


def _stated_jobs(entries: object, *, durable_unless_said: bool) -> tuple[StatedJob, ...]:
    return tuple(_stated_job(as_dict(each), durable_unless_said=durable_unless_said) for each in as_list(entries))


def carry(attachment: Document, at: float, offset: int) -> Event:
    wakeup = as_dict(attachment.get("wakeup"))
    wake = None
    if due := as_time(wakeup.get("scheduledFor"), 1000):
        wake = StatedWake(due, paragraphs(wakeup.get("prompt"), LONGEST_PROMPT), safe_line(wakeup.get("reason")))
    return events.ScheduleCarried(
        at,
        offset,
        wake,
        restorable=_stated_jobs(attachment.get("tasks"), durable_unless_said=False),
        others=_stated_jobs(attachment.get("otherArmed"), durable_unless_said=False),
        ended=tuple(safe_line(name) for name in as_list(attachment.get("ended"))),
    )


def task_status(status: Document, at: float, offset: int) -> Event | None:
    name = safe_line(status.get("taskId"))
    if not name:
        return None
    if status.get("status") != "running":
        return events.TaskEnded(at, offset, name, safe_line(status.get("status"), 20))
    label = task_label(status.get("description")) or name
    shell = as_dict(status.get("shell"))
    if shell.get("kind") == "monitor":
        script = script_named(str(shell.get("command")))
        task = Task(name, TaskKind.MONITOR, label, at, offset, at + MONITOR_LIFE, script)
    elif is_fairy(status):
        task = Task(name, TaskKind.FAIRY, label, at, offset, workflow=_is_workflow(status))
    else:
        task = Task(name, TaskKind.SHELL, label, at, offset)
    return events.TaskListed(at, offset, task)


def _arm(call: Call, result: Document, at: float, offset: int) -> Event | None:
    given = fields(call.input)
    if result.get("stopped") or given.get("stop") is True:
        return events.WakeStopped(at, offset)
    due = as_time(result.get("scheduledFor"), 1000)
    if due is None:
        return None
    return events.WakeArmed(
        at,
        offset,
        due,
        delay=as_time(result.get("clampedDelaySeconds")) or as_time(given.get("delaySeconds")),
        prompt=paragraphs(given.get("prompt"), LONGEST_PROMPT),
        reason=safe_line(given.get("reason")),
        reply=call.reply,
        outside_loop=result.get("outsideLoop") is True,
        no_op=given.get("noop") is True,
    )


def _launched_fairy(result: Document, label: str, at: float, offset: int) -> Task | None:
    if name := safe_line(result.get("resumedAgentId")):
        return Task(name, TaskKind.FAIRY, name, at, offset, resumed=True)
    if result.get("status") != "async_launched":
        return None
    if name := safe_line(result.get("agentId")):
        return Task(name, TaskKind.FAIRY, task_label(result.get("description")) or label or name, at, offset)
    if name := safe_line(result.get("taskId")):
        label = task_label(result.get("summary")) or label or name
        run_id = safe_line(result.get("runId"))
        return Task(name, TaskKind.FAIRY, label, at, offset, workflow=_is_workflow(result), run_id=run_id)
    return None


def _launched(given: Document, result: Document, at: float, offset: int) -> Task | None:
    """A launch shows only in a tool's result: its input does not say whether it went to the background."""
    label = task_label(given.get("description"))
    if fairy := _launched_fairy(result, label, at, offset):
        return fairy
    if name := safe_line(result.get("backgroundTaskId")):
        return Task(name, TaskKind.SHELL, label or task_label(given.get("command")) or name, at, offset)
    name = safe_line(result.get("taskId"))
    if not name or "timeoutMs" not in result:
        return None
    life = as_time(result["timeoutMs"], 1000)
    script = script_named(str(given.get("command")))
    return Task(name, TaskKind.MONITOR, label or name, at, offset, at + life if life else None, script)


def _task_event(call: Call, result: Document, at: float, offset: int) -> Event | None:
    if task := _launched(fields(call.input), result, at, offset):
        return events.TaskBegan(at, offset, task)
    if "task_type" in result:
        return events.TaskEnded(at, offset, safe_line(result.get("task_id")), "stopped")
    return None


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word in (";", "&&", "||", "|", "&", "(", ")"):
            commands.append([])
        else:
            commands[-1].append(word)
    return [words for words in commands if words]


def _removes_the_marker(words: list[str]) -> bool:
    program = os.path.basename(words[0])
    if program == "rm":
        return any(os.path.basename(word) == MARKER_FILE for word in words[1:])
    return program == "engram-console" and words[1:3] == ["loop", "end"] and "--help" not in words


def _ends_the_loop(call: Call) -> bool:
    if not _MAY_END_A_LOOP.search(call.input):
        return False
    try:
        return any(map(_removes_the_marker, _simple_commands(str(fields(call.input).get("command")))))
    except ValueError:  # an open quote
        return False


def event_of(call: Call, raw: Raw, at: float, offset: int) -> Event | None:
    """Of a call that did not fail. A result can be large, so it is decoded only if it may tell something."""
    if call.tool == "Bash":
        if b"backgroundTaskId" in bytes(raw):
            return _task_event(call, fields(raw), at, offset)
        return events.LoopEnded(at, offset) if _ends_the_loop(call) else None
    if call.tool in _TASK_TOOLS:
        return _task_event(call, fields(raw), at, offset)
    if call.tool == "ScheduleWakeup":
        return _arm(call, fields(raw), at, offset)
    if call.tool == "CronCreate":
        job = _stated_job(fields(call.input) | fields(raw), durable_unless_said=False, life=OLD_JOB_LIFE)
        return events.JobMade(at, offset, job)
    if call.tool == "CronDelete":
        result = fields(raw)
        return events.JobDeleted(at, offset, safe_line(result.get("id")), bool(result.get("endedLoopWakeup")))
    if call.tool == "CronList" and "jobs" in (result := fields(raw)):
        return events.JobsListed(at, offset, _stated_jobs(result["jobs"], durable_unless_said=True), call.reply)
    return None
