"""A Claude Code transcript's records as events. It remembers only what ties one record to another."""

import re
import zlib
from collections.abc import Callable

from msgspec import Raw

from console.host.files import as_dict, as_int
from console.model import events
from console.model.check_in import CHECK_IN
from console.model.events import Effort, Event
from console.model.mail import FROM_THE_OPERATOR, is_from_the_operator, unwrapped
from console.model.session import Ending, Origin
from console.model.text import excerpt, safe_line
from console.model.times import MINUTE, as_time, parse_iso
from console.model.verdict import Cause
from console.model.work import Deed
from console.sources.arguments import argument_of
from console.sources.claude.transcript import goals, records, results
from console.sources.claude.transcript.deeds import deeds_of
from console.sources.claude.transcript.effort import only_looks
from console.sources.claude.transcript.errors import api_error, hook_refusal
from console.sources.claude.transcript.records import Block, Record
from console.sources.claude.transcript.results import Call
from console.sources.turn_log import RecordFormat

MOST_OPEN_CALLS = 1000
SHORTEST_WAIT = MINUTE  # at a prompt, for it to be told
_MAIN_THREAD = ("repl_main_thread", "sdk")
_CHANGING_TOOLS = frozenset(("Edit", "MultiEdit", "Write", "NotebookEdit", "Agent", "Task", "Workflow"))
_SCHEDULING_TOOLS = frozenset(("ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "ToolSearch"))
_QUESTION_TOOLS = ("AskUserQuestion", "ExitPlanMode")
_GUARDS = re.compile(r"\bloop hook\b|loop[-_]arm")  # our Stop hook, and ENGRAM's


class TranscriptReader:
    def __init__(
        self,
        tell: Callable[[Event], None],
        *,
        with_arguments: bool = True,
        tell_of_a_deed: Callable[[Deed], None] | None = None,
    ) -> None:
        """A long history is read faster without each call's argument."""
        self._tell = tell
        self._with_arguments = with_arguments
        self._tell_of_a_deed = tell_of_a_deed
        self._at = 0.0
        self._offset = 0
        self._cwd: object = None
        self._model: object = None
        self._version: object = None
        self._calls: dict[str, Call] = {}
        self._call_started = 0.0
        self._last_sign = 0.0  # of the client at work
        self._turn_began = 0.0
        self._has_worked = False  # in this turn
        self._last_queued: object = None
        self._last_prompt = ""
        self._feedback: str | None = None  # with which a Stop hook has just sent the turn on
        self._prompt_awaited = False  # a fire record has begun the turn
        self._fire_announced = False  # by a record that does not say what fired

    def read(self, data: bytes, offset: int) -> None:
        if record := records.decode(data):
            self.take(record, data, offset)

    def take(self, record: Record, data: bytes, offset: int) -> None:
        if record.is_sidechain:
            return
        self._offset = offset
        if not (record.conversational or record.operation == "enqueue"):
            self._bookkeeping(record, data)
            return
        self._at = parse_iso(record.timestamp) or self._at
        if not self._at:
            return
        self._note_its_place(record)
        if record.type == "assistant":
            self._reply(record)
        elif record.type == "user":
            self._user(record, data)
        elif record.type == "system":
            self._system(record)
        elif record.type == "attachment":
            self._tell(self._attachment(record) or events.Noted(self._at, offset))
        else:
            self._last_queued = records.unpack(record.content)
            self._tell(events.Queued(self._at, offset, records.task_news(self._last_queued)))

    def _note_its_place(self, record: Record) -> None:
        if record.cwd and record.cwd != self._cwd:
            self._cwd = record.cwd
            self._tell(events.Described(self._at, self._offset, cwd=safe_line(record.cwd, 1000)))
        if record.made_in and record.made_in != record.session_id:
            self._tell(events.Copied(self._at, self._offset, safe_line(record.made_in, 128)))

    def _bookkeeping(self, record: Record, data: bytes) -> None:
        at = self._at
        offset = self._offset
        if record.type == "queue-operation":
            self._tell(events.QueueServed(at, offset))
        elif record.type == "api-request" and str(record.query_source).startswith(_MAIN_THREAD):
            self._tell(events.Requested(at, offset, record.repeats_a_request))
        elif record.type == "call-started":
            self._call_started = parse_iso(record.timestamp) or 0
        elif record.type == "cost-state":
            cost = as_time(records.fields(Raw(data)).get("totalCostUSD"))
            self._tell(events.LetGo(max(record.left_at or 0, at), offset, cost))
        elif record.successor:
            self._tell(events.HandedOn(parse_iso(record.timestamp) or at, offset, record.successor))
        elif title := record.persons_title:
            self._tell(events.Described(at, offset, title=excerpt(title, 80)))

    def _begin(self, event: events.TurnBegan | events.UnmarkedPrompt) -> None:
        self._fire_announced = False
        self._has_worked = False
        self._turn_began = self._at
        self._last_prompt = event.prompt
        self._last_sign = self._at
        self._tell(event)

    def _user(self, record: Record, data: bytes) -> None:
        has_results = False
        for block in record.blocks:
            if block.type == "tool_result":
                has_results = True
                self._result(block, record, data)
        if has_results:
            return
        text = record.text
        if text.startswith(records.COMMAND_CAVEAT):  # the prompt itself follows
            self._tell(events.Noted(self._at, self._offset))
            return
        if records.is_notice(record):
            self._tell(events.TasksReported(self._at, self._offset, records.task_news(text)))
            text = unwrapped(text).removeprefix(FROM_THE_OPERATOR)
        if self._prompt_awaited and not record.turn_companion:
            self._prompt_awaited = False
            self._tell(events.PromptShown(self._at, self._offset, text))
        elif not self._took_as_prompt(record, records.as_typed(text.lstrip())):
            self._note_from_the_client(record, text)

    def _took_as_prompt(self, record: Record, prompt: str) -> bool:
        origin = records.opener(record)
        job = safe_line(record.scheduled_task_id)
        if self._may_be_an_unmarked_fire(record, prompt):
            origin = Origin.CRON if self._fire_announced else origin
            self._begin(events.UnmarkedPrompt(self._at, self._offset, prompt, origin, job))
        elif origin:
            self._begin(events.TurnBegan(self._at, self._offset, origin, prompt, job))
        return origin is not None

    def _may_be_an_unmarked_fire(self, record: Record, prompt: str) -> bool:
        if record.wakeup_source or record.turn_companion or record.turn_origin not in (None, "scheduled"):
            return False
        if self._fire_announced or record.turn_origin == "scheduled" or record.is_meta:
            return True
        queued = self._last_queued
        self._last_queued = None
        return isinstance(queued, str) and queued.strip() == prompt.strip()

    def _note_from_the_client(self, record: Record, text: str) -> None:
        if text.startswith(records.INTERRUPT):
            if record.interrupted_message_id and record.is_before(2, 1, 319):  # these record no cancel
                self._tell(events.WakeCancelled(self._at, self._offset))
            by_refusal = "for tool use" in text and not record.interrupted_message_id
            self._tell(events.TurnEnded(self._at, self._offset, Ending.INTERRUPTED, by_refusal=by_refusal))
        elif text.startswith(records.HOOK_FEEDBACK):
            self._feedback = text.removeprefix(records.HOOK_FEEDBACK).removeprefix(":")
            self._tell(events.TurnSentOn(self._at, self._offset))
            if CHECK_IN in text:
                self._tell(events.AskedToArm(self._at, self._offset))
        elif text.startswith(records.CLEAR):
            self._tell(events.ConversationCleared(self._at, self._offset))
        elif record.is_meta and (began := goals.from_command_output(text, self._last_prompt, self._at, self._offset)):
            self._tell(began)
        else:
            self._tell(events.Noted(self._at, self._offset))

    def _reply(self, record: Record) -> None:
        message = record.message
        has_failed = record.is_api_error_message is True
        if message is None or not (record.is_real_reply or has_failed):
            self._tell(events.Noted(self._at, self._offset))
            return
        self._prompt_awaited = False
        self._feedback = None
        if self._fire_announced:
            self._begin(events.TurnBegan(self._at, self._offset, Origin.CRON))
        if has_failed:
            self._tell(events.TurnEnded(self._at, self._offset, Ending.ERROR, api_error(record, self._at)))
            return
        if message.model != self._model or record.version != self._version:
            self._note_its_client(record, message.model)
        self._last_sign = self._at
        reply = message.id or ""
        blocks = record.blocks
        text = message.content if isinstance(message.content, str) else records.text_of(blocks)
        self._tell(events.Replied(self._at, self._offset, reply, records.tokens_of(message), text))
        for block in blocks:
            if block.type == "tool_use":
                self._call(block, reply)
        if records.is_last_reply(record):
            self._tell(events.TurnEnded(self._at, self._offset, Ending.ANSWERED))

    def _note_its_client(self, record: Record, model: str | None) -> None:
        self._model = model
        self._version = record.version
        described = events.Described(
            self._at,
            self._offset,
            model=safe_line(model, 80),
            version=safe_line(record.version, 40),
            retries_unarmed_loop=record.is_before(2, 1, 319),
        )
        self._tell(described)

    def _effort_of(self, block: Block) -> Effort:
        if block.name in _SCHEDULING_TOOLS:
            return Effort.SCHEDULES
        if block.name in _CHANGING_TOOLS:
            self._has_worked = True
            return Effort.CHANGES
        self._has_worked = self._has_worked or not only_looks(block)
        return Effort.WORKS if self._has_worked else Effort.LOOKS

    def _argument_of(self, given: Raw) -> str:
        return argument_of(records.fields(given), safe_line(self._cwd, 1000))

    def _call(self, block: Block, reply: str) -> None:
        name = block.id or ""
        tool = block.name if block.name and block.name.isidentifier() else safe_line(block.name, 80)
        if len(self._calls) >= MOST_OPEN_CALLS:
            del self._calls[next(iter(self._calls))]
        self._calls[name] = Call(tool, block.input.copy(), reply, self._at)
        argument = self._argument_of(block.input) if self._with_arguments else ""
        effort = self._effort_of(block)
        self._tell(events.CallBegan(self._at, self._offset, name, tool, argument, effort, zlib.crc32(block.input)))

    def _result(self, block: Block, record: Record, data: bytes) -> None:
        name = block.tool_use_id or ""
        call = self._calls.pop(name, None)
        has_failed = block.is_error is True
        if call and record.tool_denial_kind == "interrupted":  # a client that resumed closed what was left open
            if call.at >= self._turn_began:
                self._tell(events.ClientCame(self._at, self._offset))
        elif call and self._at - call.at >= SHORTEST_WAIT:
            self._tell_of_any_wait(call, data)
        self._last_sign = self._at
        self._tell(events.CallEnded(self._at, self._offset, name, has_failed))
        if call:
            self._tell_what_came_of(call, record, has_failed=has_failed)

    def _tell_what_came_of(self, call: Call, record: Record, *, has_failed: bool) -> None:
        if self._tell_of_a_deed:
            for deed in deeds_of(call.tool, call.input, record.tool_use_result, self._at, has_failed=has_failed):
                self._tell_of_a_deed(deed)
        if has_failed and call.tool == "ScheduleWakeup":
            self._tell(events.ArmRejected(self._at, self._offset))
        elif not has_failed and (event := results.event_of(call, record.tool_use_result, self._at, self._offset)):
            self._tell(event)

    def _tell_of_any_wait(self, call: Call, data: bytes) -> None:
        """The result says whether a person decided. It comes only when the call has also run."""
        result = records.fields(Raw(data))
        decided_by = str(as_dict(result.get("permissionDecision")).get("source"))
        is_question = call.tool in _QUESTION_TOOLS
        if not (is_question or decided_by.startswith("user") or result.get("toolDenialBeforeRun")):
            return
        asked = max(call.at, self._last_sign)
        answered = self._call_started if asked < self._call_started <= self._at else self._at
        cause = Cause.QUESTION if is_question else Cause.PERMISSION
        asks = "" if is_question else f"{call.tool} {self._argument_of(call.input)}".strip()
        self._tell(events.PromptOpened(asked, self._offset, cause, asks))
        self._tell(events.PromptClosed(answered, self._offset))

    def _system(self, record: Record) -> None:
        at = self._at
        offset = self._offset
        if record.subtype == "turn_duration":
            self._turn_closed(record)
        elif record.subtype == "stop_hook_summary" and not record.hook_errors and self._feedback is None:
            self._tell(events.HooksPassed(at, offset))  # a goal's check sends the turn on, and lists no error
        elif record.subtype == "scheduled_task_fire":
            self._fire(record)
        elif record.subtype == "compact_boundary":
            self._tell(events.Compacted(at, offset))
        elif record.subtype == "api_error":
            attempts = (as_int(record.retry_attempt) or 0, as_int(record.max_retries) or 0)
            self._tell(events.Noted(at, offset))
            self._tell(events.Requested(at, offset, True, *attempts))
        else:
            self._notice(record)

    def _turn_closed(self, record: Record) -> None:
        counts = (record.pending_background_agent_count, record.pending_workflow_count)
        self._tell(events.FairiesCounted(self._at, self._offset, sum(as_int(count) or 0 for count in counts)))
        self._tell(events.TurnEnded(self._at, self._offset, Ending.CLOSED))

    def _notice(self, record: Record) -> None:
        """A system record that the client shows to a person."""
        at = self._at
        offset = self._offset
        if record.prevent_continuation is True:
            self._prompt_awaited = False
            self._tell(events.PromptWentNowhere(at, offset, hook_refusal(record)))
        elif record.subtype == "local_command" and record.wakeup_source:
            self._prompt_awaited = False
            self._tell(events.PromptWentNowhere(at, offset, None))
        elif record.subtype == "informational":
            self._tell(goals.from_notice(records.unpack(record.content), at, offset) or events.Noted(at, offset))
        else:
            self._tell(events.Noted(at, offset))

    def _fire(self, record: Record) -> None:
        origin = records.fire_origin(record)
        if origin:
            self._begin(events.TurnBegan(self._at, self._offset, origin, job=safe_line(record.task_id)))
        else:
            self._tell(events.Noted(self._at, self._offset))
        self._prompt_awaited = origin is not None
        self._fire_announced = origin is None
        if in_a_row := as_int(record.no_op_streak):
            self._tell(events.NoOpsCounted(self._at, self._offset, in_a_row))

    def _attachment(self, record: Record) -> Event | None:
        attachment = records.fields(record.attachment)
        at = self._at
        offset = self._offset
        match attachment.get("type"):
            case "session_cron_carry":
                return results.carry(attachment, at, offset)
            case "task_status":
                return results.task_status(attachment, at, offset)
            case "queued_command" if attachment.get("commandMode") == "prompt":
                return events.PersonWrote(at, offset)
            case "queued_command" if is_from_the_operator(str(attachment.get("prompt"))):
                return events.PersonWrote(at, offset)
            case "queued_command":
                return events.TasksReported(at, offset, records.task_news(attachment.get("prompt")))
            case "goal_status":
                return goals.from_status(attachment, at, offset)
            case "hook_system_message":
                return goals.from_hook_message(attachment, self._feedback or "", at, offset)
            case "hook_success":
                return goals.from_hook_success(attachment, at, offset)
            case "hook_blocking_error" if attachment.get("hookEvent") == "Stop":
                command = str(as_dict(attachment.get("blockingError")).get("command"))
                return events.AskedToArm(at, offset) if _GUARDS.search(command) else None
        return None


TRANSCRIPT = RecordFormat(TranscriptReader, records.opens_a_turn)
