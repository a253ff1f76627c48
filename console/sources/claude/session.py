"""A session's state, built up one transcript record at a time, in file order."""

import re
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from console.host.files import as_dict, as_int, as_list
from console.model.check_in import CHECK_IN
from console.model.history import Event, EventKind
from console.model.session import Ending, Fate, Fault, Origin, Session, SinceLastArm, Turn
from console.model.settings import Limits
from console.model.text import leads_with_tag, masked, paragraphs, safe_line
from console.model.times import parse_iso
from console.sources.claude import records
from console.sources.claude.details import Details
from console.sources.claude.errors import api_error, hook_refusal
from console.sources.claude.handover import Handover
from console.sources.claude.records import Block, Record
from console.sources.claude.schedule import Schedule
from console.sources.claude.signs import Queue, Unmarked
from console.sources.claude.tally import SCHEDULED, SHORTEST_GAP, Tally
from console.sources.claude.tasks import Tasks
from console.sources.claude.turn_events import ending_event, opening_event

_TASK_TOOLS = frozenset(
    ("Agent", "Task", "Workflow", "Bash", "PowerShell", "Monitor", "SendMessage", "TaskStop", "KillShell")
)
_SCHEDULE_TOOLS = frozenset(("ScheduleWakeup", "CronList", "CronCreate", "CronDelete"))
_GUARDS = re.compile(r"\bloop hook\b|loop[-_]arm")  # our Stop hook, and ENGRAM's
_BACKGROUND = re.compile(b"backgroundTaskId")


class Call(NamedTuple):
    name: str
    input: Raw
    message: str | None


def _shown(turn: Turn | None) -> Turn | None:
    """With the end of its words, which is where a question stands."""
    if turn is None:
        return None
    words = paragraphs(masked(turn.words))
    return replace(turn, words=words if len(words) <= 1000 else f"…{words[-999:]}")


def _inherited(turn: Turn) -> Turn:
    """A new session mends what its history broke, but no key and no bill."""
    if turn.error and turn.error.fault in (Fault.AUTH, Fault.BILLING):
        return replace(turn, offset=0)
    return replace(turn, offset=0, ending=Ending.CLOSED, error=None)


class SessionState:
    def __init__(
        self,
        inherited: Session | None = None,
        count_since: float | None = None,
        listener: Callable[[Event], None] | None = None,
        zone: tzinfo | None = None,
    ) -> None:
        self.schedule, self.tasks, self.tally = Schedule(self._note, zone), Tasks(self._note), Tally(count_since)
        self.turn: Turn | None = None
        self._queue, self._unmarked, self._handover = Queue(), Unmarked(), Handover()
        self._listener, self._details = listener, Details(inherited)
        self._at = self._first_at = self._last_at = 0.0
        self._offset = self._no_ops = 0
        self._cwd: object = None
        self._fatal: Turn | None = None
        self._calls: dict[str | None, Call] = {}
        self._human_at: float | None = None
        self._since_last_arm = SinceLastArm()
        self._replied_at: float | None = None
        self._prompt_awaited = False  # a fire record has opened the turn
        self._fire_announced = False  # by a record that does not say what fired
        self._keeps_loop_alive = False  # the client is one that retries an iteration which armed nothing
        if inherited:
            self._inherit(inherited)

    def _inherit(self, before: Session) -> None:
        """A new session id changes little else. The new file's first line stands in for the old file's records."""
        self.tasks.running = {task.id: replace(task, offset=0) for task in before.tasks if task.id}
        self.schedule.inherit(before)
        self.tally.inherit(before)
        self.turn = before.turn and _inherited(before.turn)
        self._fatal = before.fatal_turn and _inherited(before.fatal_turn)
        self._since_last_arm = before.since_last_arm
        self._first_at = before.known_since or 0

    def add(self, record: Record, offset: int) -> None:
        if record.is_sidechain:
            return
        self._details.add(record)
        if not (record.conversational or record.operation == "enqueue"):
            self._bookkeeping(record)
            return
        self._at, self._offset = parse_iso(record.timestamp) or self._at, offset
        if not self._at:
            return
        if not self._last_at:
            self.schedule.file_began(self._at)
        self._first_at, self._last_at = self._first_at or self._at, max(self._last_at, self._at)
        self._cwd = record.cwd or self._cwd
        self._handover.conversation(record, self._at)
        if record.type == "assistant":
            self._reply(record)
        elif record.type == "user":
            self._user(record)
        elif record.type == "system":
            self._system(record)
        elif record.type == "attachment":
            self._attachment(record)
        else:
            text = records.unpack(record.content)
            self._queue.joined(self._at, text, waits=self.tasks.opens_a_turn(text))
            self.tasks.notified(text, self._at)
        if record.conversational and self.turn and self.turn.ending is None:
            self.turn = replace(self.turn, last_at=max(self._at, self.turn.last_at), offset=offset)

    def _bookkeeping(self, record: Record) -> None:
        if record.type == "queue-operation":
            self._queue.served()
        self._handover.bookkeeping(record, self._last_at)

    def snapshot(self, name: str, path: str) -> Session:
        schedule, tally = self.schedule, self.tally
        session = Session(
            name,
            path,
            cwd=safe_line(self._cwd, 1000),
            last_at=self._last_at or None,
            last_offset=self._offset,
            queued_at=self._queue.last_at,
            queued_since=self._queue.waiting_since,
            turn=_shown(self.turn),
            fatal_turn=_shown(self._fatal),
            wake=schedule.wake and replace(schedule.wake, solo=schedule.solo),
            jobs=tuple(schedule.jobs.values()),
            loop_prompt=schedule.loop_prompt,
            loop_asked=schedule.loop_asked,
            loop_typed_at=schedule.loop_typed_at,
            dropped_at=schedule.dropped_at,
            tasks=self.tasks.out,
            finished=tuple(self.tasks.finished),
            fires=tuple(tally.fires),
            storm_began=tally.storm_began,
            failures=tally.failures,
            context_tokens=tally.context,
            spend=tally.spend,
            busy=tuple(tally.busy),
            dark=tuple(tally.dark),
            unmarked_delays=tuple(self._unmarked.delays),
            unmarked_since=self._unmarked.since,
            no_ops=self._no_ops,
            replied_at=self._replied_at,
            human_at=self._human_at,
            since_last_arm=self._since_last_arm,
            known_since=self._first_at or None,
        )
        session = self._handover.added_to(session)
        return self._details.added_to(session, next((call.input for call in reversed(self._calls.values())), None))

    def _note(self, what: EventKind, text: str, at: float = 0, **more: Any) -> None:
        if self._listener:
            self._listener(Event(at or self._at, what, text, offset=self._offset, **more))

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
        job_prompt = (self.schedule.prompt_of(job) or paragraphs(prompt, 2000)) if origin is Origin.CRON else ""
        if since := self._dark_since():
            self.tally.was_dark(since, self._at)
            if self._at - since > SHORTEST_GAP:
                self._details.was_dark(self.schedule.wake, self._fatal)
        if origin is Origin.WAKE:
            due = (wake := self.schedule.pending) and wake.due + wake.slack
            self.schedule.settle(Fate.FIRED, self._at, self._offset)
        elif origin is Origin.CRON:
            due = self.schedule.job_fired(job, prompt, self._at)
            if not self.schedule.wake:  # the job is what paces it
                self._since_last_arm = SinceLastArm()
        elif origin is Origin.HUMAN:
            self._typed(prompt)
        elif origin is Origin.SCRIPT and records.is_loop_command(prompt):
            self.schedule.asked_to_loop(prompt, self._at)
        if origin in SCHEDULED:
            self.tally.fired(self._at)
        if origin is Origin.REVIVE and CHECK_IN in prompt:
            self._asked_to_arm()
        elif origin in (Origin.WAKE, Origin.REVIVE):
            self._fatal = None
        self._calls.clear()
        self._details.turn_opened()
        self._queue.served()
        self._handover.turn_opened()
        self._fire_announced = self._unmarked.arm_awaited = False
        turn = Turn(self._at, origin, self._at, self._offset, job_prompt=job_prompt)
        if self._listener:  # it may still ask how the last turn stood
            self._listener(opening_event(turn, prompt, due))
        self.turn = turn
        return turn

    def _typed(self, prompt: str) -> None:
        self._human_at = self._at
        self._unmarked.clear()
        self._since_last_arm = SinceLastArm(person_wrote=True)
        if records.is_loop_command(prompt):
            self.schedule.asked_to_loop(prompt, self._at)
            self._fatal = None
            self._since_last_arm = SinceLastArm()

    def _asked_to_arm(self) -> None:
        if self.schedule.pending or self._since_last_arm.was_asked:
            return
        words = paragraphs(self.turn.words[-1000:]) if self.turn else ""
        self._since_last_arm = replace(self._since_last_arm, was_asked=True, words_before=words)

    def _close(self, ending: Ending, *, is_retried: bool = True, **changes: Any) -> None:
        if self.turn is None or self.turn.ending not in (None, Ending.ANSWERED):
            return
        changes["question"] = self.turn.question or self._details.question()  # a Stop hook's push is no answer
        turn = self.turn = replace(self.turn, ending=ending, last_at=self._at, offset=self._offset, tool="", **changes)
        if turn.error and turn.origin is Origin.WAKE and is_retried:
            self.schedule.fall_back(self._at, self._offset)
        elif turn.origin is Origin.WAKE and self._keeps_loop_alive and ending is not Ending.INTERRUPTED:
            self.schedule.iteration_ended(self._at, self._offset)
        if self._since_last_arm.was_asked and ending is Ending.ANSWERED:
            self._since_last_arm = replace(self._since_last_arm, declined=True)
        self.schedule.held(turn)
        wake, fairy_out = self.schedule.pending, self.tasks.fairy_out
        if wake or fairy_out:
            self._fatal = None
        elif self._fatal is None or self._fatal.started == turn.started or self._fatal.error:
            self._fatal = turn
        self.tally.ended(turn)
        if self._listener:
            self._listener(ending_event(turn, self.schedule, fairy_out=fairy_out))

    def _user(self, record: Record) -> None:
        if results := [block for block in record.blocks if block.type == "tool_result"]:
            for block in results:
                self._result(block, record.tool_use_result)
            return
        text = record.text
        if text.startswith(records.COMMAND_CAVEAT):  # the prompt itself follows
            return
        if records.is_notice(record):
            self._queue.served()
            self.tasks.notified(text, self._at)
        if self._prompt_awaited and self.turn and not record.turn_companion:
            self._prompt_awaited, turn = False, self.turn
        elif origin := self._origin(record):
            turn = self._open(origin, record.scheduled_task_id, records.as_typed(text))
        else:
            if text.startswith(records.INTERRUPT):
                if record.interrupted_message_id and record.is_before(2, 1, 319):  # these record no cancel
                    self.schedule.settle(Fate.CANCELLED, self._at, self._offset, "Esc cancelled the wake")
                self._close(Ending.INTERRUPTED)
            elif text.startswith(records.HOOK_FEEDBACK) and self.turn:
                self.turn = replace(self.turn, ending=None)
                if CHECK_IN in text:
                    self._asked_to_arm()
            return
        self.turn = replace(turn, tagged=turn.origin is not Origin.NOTICE and leads_with_tag(text))
        if turn.origin is Origin.WAKE:
            self._unmarked.fired(tagged=self.turn.tagged)

    def _origin(self, record: Record) -> Origin | None:
        """Older clients do not mark a fire, or which one it is: then its prompt tells."""
        origin = records.opener(record)
        if record.wakeup_source or record.turn_companion or record.turn_origin not in (None, "scheduled"):
            return origin
        prompt = records.as_typed(record.text)
        is_fire = self._fire_announced or record.turn_origin == "scheduled"
        if is_fire or record.is_meta or self._queue.last_was(prompt):
            return self.schedule.origin_of(prompt, self._at) or (Origin.CRON if self._fire_announced else origin)
        return origin

    def _reply(self, record: Record) -> None:
        message, failed = record.message, record.is_api_error_message is True
        if message is None or not (record.is_real_reply or failed):
            return
        self._prompt_awaited = False
        self._handover.replied()
        self._keeps_loop_alive = record.is_before(2, 1, 319)
        self._queue.served(before=self._at)
        turn = self.turn
        if turn is None or turn.ending not in (None, Ending.ANSWERED):
            turn = self._open(Origin.CRON if self._fire_announced else Origin.UNKNOWN)
        if failed:
            self._close(Ending.ERROR, error=api_error(record, self._at))
            return
        self.tally.replied(message, self._at)
        self._replied_at = self._at
        tool, words = turn.tool, record.text[-2000:] or turn.words
        for block in record.blocks:
            if block.type == "tool_use":
                tool = block.name if block.name and block.name.isidentifier() else safe_line(block.name, 80)
                if len(self._calls) < 1000:
                    self._calls[block.id] = Call(tool, block.input.copy(), message.id)
        self.turn = replace(turn, replied=True, ending=None, tool=tool, words=words)
        if records.is_last_reply(record):
            self._close(Ending.ANSWERED)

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
            if wake := self.schedule.pending:
                self._unmarked.armed(wake.delay or wake.due - at, at)
                self._since_last_arm = SinceLastArm()
        elif call.name == "CronList" and "jobs" in result:
            self.schedule.list_shown([as_dict(job) for job in as_list(result["jobs"])], call.message, at, offset)
        elif call.name == "CronCreate":
            self.schedule.made(given, result, self.turn, at, offset)
            self._since_last_arm = SinceLastArm()
        elif call.name == "CronDelete":
            self.schedule.deleted(result, at, offset)
        else:
            self.tasks.result(given, result, at, offset)
            if call.name == "Monitor":
                self._since_last_arm = SinceLastArm()

    def _system(self, record: Record) -> None:
        if record.subtype == "turn_duration":
            counts = (record.pending_background_agent_count, record.pending_workflow_count)
            self.tasks.counted(sum(as_int(count) or 0 for count in counts), self._at, self._offset)
            self._close(Ending.CLOSED)
        elif record.subtype == "stop_hook_summary" and not record.hook_errors:
            if self.turn and self.turn.ending is None and self.turn.replied:  # its reply gave no reason for stopping
                self._close(Ending.CLOSED)
        elif record.subtype == "scheduled_task_fire":
            if origin := records.fire_origin(record):
                self._open(origin, record.task_id)
            self._prompt_awaited, self._fire_announced = bool(origin), not origin
            self._no_ops = max(self._no_ops, as_int(record.no_op_streak) or 0)
        elif record.subtype == "compact_boundary":
            self.tasks.compacted()
            self.tally.compacted()
            if self.turn and self.turn.error and self.turn.error.fault is Fault.TOO_LONG:
                self.turn = replace(self.turn, ending=Ending.CLOSED, error=None)
            self._note(EventKind.COMPACTION, "context compacted")
        elif self.turn and self.turn.origin in SCHEDULED and self.turn.ending is None and not self.turn.replied:
            self._close_unanswered(record)

    def _close_unanswered(self, record: Record) -> None:
        """A scheduled prompt may never reach the model: a hook blocks it, or it is a command of the client's."""
        if record.prevent_continuation is True:
            self._prompt_awaited = False
            self._close(Ending.ERROR, is_retried=False, error=hook_refusal(record))
        elif record.subtype == "local_command" and record.wakeup_source:
            self._prompt_awaited = False
            self._close(Ending.CLOSED)

    def _attachment(self, record: Record) -> None:
        attachment = records.fields(record.attachment)
        kind = attachment.get("type")
        if kind == "session_cron_carry":
            self.schedule.carried(attachment, self._at, self._offset)
        elif kind == "hook_blocking_error" and attachment.get("hookEvent") == "Stop":
            if _GUARDS.search(str(as_dict(attachment.get("blockingError")).get("command"))):
                self._asked_to_arm()
        elif kind == "task_status":
            self.tasks.listed(attachment, self._at, self._offset)
        elif kind == "queued_command" and attachment.get("commandMode") == "prompt":
            self._queue.served()
            self._typed("")
        elif kind == "queued_command":
            self._queue.served()
            self.tasks.notified(attachment.get("prompt"), self._at)
