"""A session's state, built up one transcript record at a time, in file order."""

import re
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from console.host.files import as_dict, as_int, as_list
from console.model.history import Event, EventKind
from console.model.session import STORM_FIRES, STORM_WINDOW, Ending, Fate, Origin, Session, Spend, Turn
from console.model.settings import Limits
from console.model.text import has_tag, leads_with_tag, paragraphs, safe_line
from console.model.times import parse_iso
from console.sources.claude import records
from console.sources.claude.records import Block, Record
from console.sources.claude.schedule import Schedule
from console.sources.claude.tasks import Tasks

_TASK_TOOLS = frozenset(("Agent", "Task", "Bash", "PowerShell", "Monitor", "SendMessage", "TaskStop", "KillShell"))
_SCHEDULE_TOOLS = frozenset(("ScheduleWakeup", "CronList", "CronCreate", "CronDelete"))
_OPENINGS = {
    Origin.HUMAN: (EventKind.HUMAN, "a person typed"),
    Origin.WAKE: (EventKind.FIRE, "the wake fired"),
    Origin.CRON: (EventKind.FIRE, "a cron job fired"),
    Origin.NOTICE: (EventKind.TURN, "woken by a task's notice"),
    Origin.REVIVE: (EventKind.TURN, "a wake prompt was typed"),
    Origin.UNKNOWN: (EventKind.TURN, "a turn began"),
}
_BACKGROUND = re.compile(b"backgroundTaskId")
_BUSY_GAP = 30  # turns closer than this are drawn as one


class Call(NamedTuple):
    name: str
    input: Raw
    message: str | None


def _extend(spans: deque[tuple[float, float]], began: float, ended: float) -> None:
    spans.append((spans.pop()[0] if spans and began - spans[-1][1] < _BUSY_GAP else began, ended))


class SessionState:
    def __init__(
        self,
        inherited: Session | None = None,
        count_since: float | None = None,
        listener: Callable[[Event], None] | None = None,
    ) -> None:
        self.schedule = Schedule(self._note)
        self.tasks = Tasks(self._note)
        self.turn: Turn | None = None
        self.tokens = 0
        self._count_since = count_since
        self._listener = listener
        self._at = self._first_at = self._last_at = 0.0
        self._offset = self._wakes = self._no_ops = self._counted = 0
        self._cwd: object = None
        self._fatal: Turn | None = None
        self._calls: dict[str | None, Call] = {}
        self._fires: deque[float] = deque(maxlen=32)
        self._unmarked: deque[float] = deque(maxlen=8)
        self._busy: deque[tuple[float, float]] = deque(maxlen=130)
        self._dark: deque[tuple[float, float]] = deque(maxlen=20)
        self._human_at: float | None = None
        self._queued_at: float | None = None
        self._storm_began: float | None = None
        self._unmarked_since: float | None = None
        self._replied_at: float | None = None
        self._context: int | None = None
        self._message: str | None = None
        self._prompt_awaited = self._unmarked_turn = False
        if inherited:
            self._inherit(inherited)

    def _inherit(self, before: Session) -> None:
        """/clear starts a new file and changes little else. Its first line stands in for the old file's records."""
        self.tasks.running = {task.id: replace(task, offset=0) for task in before.tasks}
        self.schedule.wake = before.wake and replace(before.wake, offset=0, fate_offset=0)
        self.turn = before.turn and replace(before.turn, offset=0, ending=Ending.CLOSED, error=None)
        self._fatal = self.turn if before.fatal_turn else None
        self._fires.extend(before.fires)
        self._wakes, self.tokens = (before.spend.wakes, before.spend.tokens) if before.spend else (0, 0)

    def add(self, record: Record, offset: int) -> None:
        if record.is_sidechain or not (record.conversational or record.operation == "enqueue"):
            return
        self._at, self._offset = parse_iso(record.timestamp) or self._at, offset
        if not self._at:
            return
        self._first_at, self._last_at = self._first_at or self._at, max(self._last_at, self._at)
        self._cwd = record.cwd or self._cwd
        if record.type == "assistant":
            self._reply(record)
        elif record.type == "user":
            self._user(record)
        elif record.type == "system":
            self._system(record)
        elif record.type == "attachment":
            self._attachment(record)
        else:
            self._queued_at = self._at
            self.tasks.notified(records.unpack(record.content), self._at)
        if record.conversational and self.turn and self.turn.ending is None:
            self.turn = replace(self.turn, last_at=max(self._at, self.turn.last_at), offset=offset)

    def snapshot(self, name: str, path: str) -> Session:
        wake = self.schedule.wake
        return Session(
            name,
            path,
            cwd=safe_line(self._cwd, 1000),
            last_at=self._last_at or None,
            last_offset=self._offset,
            queued_at=self._queued_at,
            turn=self.turn and replace(self.turn, words=paragraphs(self.turn.words, 1000)),
            fatal_turn=self._fatal and replace(self._fatal, words=paragraphs(self._fatal.words, 1000)),
            wake=wake and replace(wake, solo=self.schedule.solo),
            jobs=tuple(self.schedule.jobs.values()),
            tasks=tuple(self.tasks.running.values()),
            finished=tuple(self.tasks.finished),
            fires=tuple(self._fires),
            storm_began=self._storm_began,
            unmarked_delays=tuple(self._unmarked),
            unmarked_since=self._unmarked_since if self._unmarked else None,
            no_ops=self._no_ops,
            replied_at=self._replied_at,
            human_at=self._human_at,
            context_tokens=self._context,
            spend=None if self._count_since is None else Spend(self._count_since, self._wakes, self.tokens),
            known_since=self._first_at or None,
            busy=tuple(self._busy),
            dark=tuple(self._dark),
            loop_prompt=wake.prompt if wake else next((job.prompt for job in self.schedule.jobs.values()), ""),
        )

    def _note(self, what: EventKind, text: str, at: float = 0, **more: Any) -> None:
        if self._listener:
            self._listener(Event(at or self._at, what, text, offset=self._offset, **more))

    @property
    def _counting(self) -> bool:
        return self._count_since is not None and self._at >= self._count_since

    def _dark_since(self) -> float | None:
        wake, turn = self.schedule.wake, self.turn
        if not (wake and turn) or wake.fate is Fate.STOPPED or self.tasks.fairy_out or self.schedule.jobs:
            return None
        if wake.fate is Fate.PENDING:
            return (
                max(wake.due + wake.slack, turn.last_at) if self._at > wake.due + wake.slack + Limits().grace else None
            )
        return max(turn.last_at, wake.fate_at) if self._fatal or wake.fate is not Fate.FIRED else None

    def _open(self, origin: Origin, job: object = None, prompt: str = "") -> Turn:
        due = None
        if (since := self._dark_since()) and self._at - since > _BUSY_GAP:
            _extend(self._dark, since, self._at)
        if origin is Origin.WAKE:
            due = (wake := self.schedule.pending) and wake.due + wake.slack
            self.schedule.settle(Fate.FIRED, self._at, self._offset)
        elif origin is Origin.CRON:
            due = self.schedule.job_fired(job, self._at)
        elif origin is Origin.HUMAN:
            self._human_at = self._at
            self._unmarked.clear()
        if origin in (Origin.WAKE, Origin.CRON):
            self._fires.append(self._at)
            self._wakes += self._counting
            storm = len(self._fires) > STORM_FIRES and self._at - self._fires[-STORM_FIRES - 1] < STORM_WINDOW
            self._storm_began = (self._storm_began or self._at) if storm else None
        if origin in (Origin.WAKE, Origin.REVIVE):
            self._fatal = None
        self._calls.clear()
        self._unmarked_turn = False
        if self._listener:
            what, text = _OPENINGS[origin]
            self._note(what, f"{text}: {safe_line(prompt, 120)}" if origin is Origin.HUMAN else text, due=due)
        self.turn = Turn(self._at, origin, self._at, self._offset)
        return self.turn

    def _close(self, ending: Ending, **changes: Any) -> None:
        if self.turn is None or self.turn.ending not in (None, Ending.ANSWERED):
            return
        turn = self.turn = replace(self.turn, ending=ending, last_at=self._at, offset=self._offset, tool="", **changes)
        if turn.error and turn.origin is Origin.WAKE:
            self.schedule.fall_back(self._at, self._offset)
        self.schedule.held(turn)
        wake, fairy_out = self.schedule.pending, self.tasks.fairy_out
        if wake or fairy_out:
            self._fatal = None
        elif self._fatal is None or self._fatal.started == turn.started or self._fatal.error:
            self._fatal = turn
        _extend(self._busy, turn.started, self._at)
        if self._listener:
            jobs = [job.due + job.jitter for job in self.schedule.jobs.values() if job.due and has_tag(job.prompt)]
            due = wake.due + wake.slack if wake else min(jobs, default=None)
            if turn.error:
                self._note(EventKind.ERROR, turn.error.text, due=due, awaiting=fairy_out)
            else:
                text = "turn interrupted" if ending is Ending.INTERRUPTED else "turn ended"
                text += ("" if due else ", no wake armed") + (f": {safe_line(turn.words, 120)}" if turn.words else "")
                self._note(EventKind.END, text, due=due, awaiting=fairy_out)

    def _user(self, record: Record) -> None:
        if results := [block for block in record.blocks if block.type == "tool_result"]:
            for block in results:
                self._result(block, record.tool_use_result)
            return
        text, origin = record.text, records.opener(record)
        if records.is_notice(record):
            self.tasks.notified(text, self._at)
        if self._prompt_awaited and self.turn and not record.turn_companion:
            self._prompt_awaited, turn = False, self.turn
        elif origin:
            turn = self._open(origin, record.scheduled_task_id, text)
        else:
            if text.startswith(records.INTERRUPT):
                self._close(Ending.INTERRUPTED)
            elif text.startswith(records.HOOK_FEEDBACK) and self.turn:
                self.turn = replace(self.turn, ending=None)
            return
        self.turn = replace(turn, tagged=turn.origin is not Origin.NOTICE and leads_with_tag(text))
        if turn.origin is Origin.WAKE:
            self._unmarked_turn = not self.turn.tagged
            if self.turn.tagged:
                self._unmarked.clear()

    def _reply(self, record: Record) -> None:
        message = record.message
        failed = record.is_api_error_message is True
        if message is None or (message.model == "<synthetic>" and not failed):
            return
        self._prompt_awaited = False
        turn = self.turn
        if turn is None or turn.ending not in (None, Ending.ANSWERED):
            turn = self._open(Origin.UNKNOWN)
        if failed:
            self._close(Ending.ERROR, error=records.api_error(record))
            return
        self._count(message)
        self._replied_at = self._at
        tool, words = turn.tool, record.text[-2000:] or turn.words
        for block in record.blocks:
            if block.type == "tool_use":
                tool = block.name if block.name and block.name.isidentifier() else safe_line(block.name, 80)
                if len(self._calls) < 1000:
                    self._calls[block.id] = Call(tool, block.input.copy(), message.id)
        self.turn = replace(turn, replied=True, ending=None, tool=tool, words=words)
        if message.stop_reason in ("end_turn", "stop_sequence", "refusal"):
            self._close(Ending.ANSWERED)

    def _count(self, message: records.Message) -> None:
        """Each block of a reply repeats the reply's usage, so it is counted once for each message id."""
        if not (usage := message.usage):
            return
        parts = (usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens)
        context = sum(as_int(part) or 0 for part in parts)
        self._context = context or self._context
        if self._counting:
            total = context + (as_int(usage.output_tokens) or 0)
            self.tokens += total - (self._counted if message.id and message.id == self._message else 0)
            self._message, self._counted = message.id, total

    def _result(self, block: Block, raw: Raw) -> None:
        call = self._calls.pop(block.tool_use_id, None)
        if call is None or self.turn is None:
            return
        waiting = next(reversed(self._calls.values())).name if self._calls else ""
        rejected = self.turn.rejected_arm or (call.name == "ScheduleWakeup" and block.is_error is True)
        self.turn = replace(self.turn, tool=waiting, rejected_arm=rejected)
        if block.is_error is True or not (call.name in _TASK_TOOLS or call.name in _SCHEDULE_TOOLS):
            return
        if call.name == "Bash" and not _BACKGROUND.search(raw):  # the commonest call, and its output can be large
            return
        given, result, at, offset = records.fields(call.input), records.fields(raw), self._at, self._offset
        if call.name == "ScheduleWakeup":
            self.schedule.armed(given, result, call.message, self.turn, at, offset)
            self._no_ops = self._no_ops + 1 if given.get("noop") is True else 0
            if self._unmarked_turn and (wake := self.schedule.pending):
                self._unmarked_turn = False
                self._unmarked.append(wake.delay or wake.due - at)
                self._unmarked_since = at if len(self._unmarked) <= 3 else self._unmarked_since
        elif call.name == "CronList" and "jobs" in result:
            self.schedule.list_shown([as_dict(job) for job in as_list(result["jobs"])], call.message, at, offset)
        elif call.name == "CronCreate":
            self.schedule.created({"durable": False} | given | result, at, offset)
        elif call.name == "CronDelete":
            self.schedule.deleted(result, at, offset)
        else:
            self.tasks.result(given, result, at, offset)

    def _system(self, record: Record) -> None:
        if record.subtype == "turn_duration":
            self._close(Ending.CLOSED)
        elif record.subtype == "scheduled_task_fire":
            self._open(records.fire_origin(record), record.task_id)
            self._prompt_awaited = True
            self._no_ops = max(self._no_ops, as_int(record.no_op_streak) or 0)
        elif record.subtype == "compact_boundary":
            self.tasks.compacted()
            self._context = None
            self._note(EventKind.COMPACTION, "context compacted")

    def _attachment(self, record: Record) -> None:
        attachment = records.fields(record.attachment)
        kind = attachment.get("type")
        if kind == "session_cron_carry":
            self.schedule.carried(attachment, self._at, self._offset)
        elif kind == "task_status":
            self.tasks.listed(attachment, self._at, self._offset)
        elif kind == "queued_command" and attachment.get("commandMode") == "prompt":
            self._human_at = self._at
            self._unmarked.clear()
        elif kind == "queued_command":
            self.tasks.notified(attachment.get("prompt"), self._at)
