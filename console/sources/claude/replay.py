"""A session's records as the events of its history, a turn at a time, so that each turn has one end."""

import re
from collections.abc import Callable

from msgspec import Raw
from msgspec.structs import replace

from console.host.files import as_dict, as_int
from console.model.cron import next_run
from console.model.history import ENDINGS, OPENINGS, Cost, Event, EventKind, Incident, MendedBy
from console.model.observation import Kind, Observation
from console.model.session import Ending, Fate, Fault, Origin, Task, TaskKind
from console.model.settings import Limits
from console.model.text import has_tag, masked, safe_line
from console.model.times import MINUTE, as_time, parse_iso
from console.model.verdict import Cause, State
from console.sources.claude import records
from console.sources.claude.effort import only_looks
from console.sources.claude.records import Block, Record
from console.sources.claude.session import SessionState
from console.sources.claude.tally import context_tokens
from console.sources.meter import Meter, Spent

Listener = Callable[[Event | Incident], None]

SHORTEST_WAIT = MINUTE  # at a prompt, for it to be an incident
ERROR_CAUSES = {
    Fault.AUTH: Cause.AUTH,
    Fault.BILLING: Cause.BILLING,
    Fault.TOO_LONG: Cause.CONTEXT_FULL,
    Fault.QUOTA: Cause.USAGE_LIMIT,
    Fault.OTHER: Cause.API_ERROR,
}
_OPENED_BY = {
    Origin.HUMAN: MendedBy.PERSON,
    Origin.WAKE: MendedBy.WAKE,
    Origin.CRON: MendedBy.WAKE,
    Origin.NOTICE: MendedBy.NOTICE,
    Origin.REVIVE: MendedBy.REVIVE,
    Origin.SCRIPT: MendedBy.UNKNOWN,
    Origin.UNKNOWN: MendedBy.UNKNOWN,
}
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
_CHANGING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Agent", "Task", "Workflow")
_ENDS_THE_LOOP = re.compile(rb"engram-console loop end\b|\brm [^;&|]{0,200}loop-mode\.json")
_NO_OP = re.compile(rb'"noop": ?true')


def count_reply(meter: Meter, record: Record, *, by_subagent: bool) -> None:
    message = record.message
    if message and message.usage and record.is_real_reply and (at := parse_iso(record.timestamp)):
        output, cached = as_int(message.usage.output_tokens) or 0, as_int(message.usage.cache_read_input_tokens) or 0
        meter.replied(at, message.id, Spent(context_tokens(message) + output, output, cached), by_subagent=by_subagent)


class Replay:
    def __init__(self, seen: Observation, listener: Listener, meter: Meter) -> None:
        self._listener, self._meter = listener, meter
        self._is_plain = seen.kind is Kind.CLAUDE
        self._state = SessionState(listener=self._heard)
        self._client_starts = [client.started for client in seen.clients if not client.took_over]
        self._older_jobs = [job for job in seen.session.jobs if job.recurring] if seen.session else []
        self._path, self._offset = "", 0
        self._line: int | None = None
        self._events: list[Event | Incident] = []  # of the present turn, and since its end
        self._opening: int | None = None  # where in them it began, until its origin is known
        self._last_sign = Event(0, EventKind.END, "")  # the place of the newest prompt, reply or result
        self._calls: dict[str | None, tuple[float, Block]] = {}
        self._call_started = self._left_at = 0.0
        self._acted = self._changed = self._says_no_op = False

    def begin_file(self, path: str) -> None:
        self._path, self._left_at = path, 0

    def add(self, record: Record, data: bytes, offset: int, line: int | None) -> None:
        self._offset, self._line = offset, line
        if record.type == "assistant":
            count_reply(self._meter, record, by_subagent=bool(record.is_sidechain))
        if record.is_sidechain:
            return
        at = parse_iso(record.timestamp) or 0
        if at and self._older_jobs:
            self._know_older_jobs(at)
        if record.type == "call-started":
            self._call_started = at
        elif record.type == "cost-state":
            self._let_go(record, data)
        is_sign = record.is_real_reply or (record.type == "user" and self._took_results(record, data, at))
        self._state.add(record, offset)
        if self._opening is not None:
            self._name_the_opener(self._opening)
        if record.type == "assistant":
            self._took_calls(record, at)
        if is_sign and at:
            self._last_sign = Event(at, EventKind.END, "", self._path, offset, line)

    def finish(self) -> None:
        self._pass_on_turn()

    def _know_older_jobs(self, at: float) -> None:
        """A job made before the part that we read is known from the present look."""
        for job in self._older_jobs:
            if job.created < at:
                self._state.schedule.jobs[job.id] = next_run(replace(job, due=None), at, None)
        self._older_jobs = []

    def _let_go(self, record: Record, data: bytes) -> None:
        self._left_at = max(record.left_at or 0, self._last_sign.at)
        if usd := as_time(records.fields(Raw(data)).get("totalCostUSD")):
            self._meter.cost_stated(Cost(usd, self._left_at))

    def _took_calls(self, record: Record, at: float) -> None:
        for block in record.blocks:
            if block.type != "tool_use":
                continue
            self._calls[block.id] = (at, block)
            self._acted = self._acted or not only_looks(block)
            self._changed |= block.name in _CHANGING_TOOLS
            if block.name == "ScheduleWakeup":
                self._says_no_op = bool(_NO_OP.search(block.input))

    def _took_results(self, record: Record, data: bytes, at: float) -> bool:
        """Returns whether it shows the client at work. One that resumes closes the calls that were left open."""
        answered = [(self._calls.pop(block.tool_use_id, None), block) for block in record.blocks if block.tool_use_id]
        for call, result in answered:
            if call is None:
                continue
            asked, block = call
            if block.name == "Bash" and not result.is_error and _ENDS_THE_LOOP.search(block.input):
                self._events.append(self._here(at, EventKind.STOP, "the agent ended its loop"))
            if at - asked >= SHORTEST_WAIT or result.is_error:
                fields = records.fields(Raw(data))
                if fields.get("toolDenialKind") == "interrupted":
                    return False
                source = str(as_dict(fields.get("permissionDecision")).get("source"))
                if source.startswith("user") or fields.get("toolDenialBeforeRun") or block.name in _QUESTIONS:
                    self._waited(block, max(asked, self._last_sign.at), at)
        return bool(answered)

    def _waited(self, call: Block, asked: float, result_at: float) -> None:
        """The result comes only when the call has also run."""
        answered = self._call_started if asked < self._call_started <= result_at else result_at
        if answered - asked < SHORTEST_WAIT:
            return
        if call.name in _QUESTIONS:
            cause, why = Cause.QUESTION, "it asked a question"
        else:
            given = records.fields(call.input)
            what = safe_line(masked(str(given.get("command") or given.get("file_path") or "")[:400]), 80)
            cause, why = Cause.PERMISSION, f"it asked to run {safe_line(call.name, 80)} {what}".strip()
        state = State.BLOCKED.value
        self._events.append(Incident(asked, answered, why, "a person answered", state, cause.value, MendedBy.PERSON))

    def _here(self, at: float, what: EventKind, text: str) -> Event:
        return Event(at, what, text, self._path, self._offset, self._line)

    def _heard(self, event: Event) -> None:
        event = replace(event, path=self._path, line=self._line)
        if event.what in OPENINGS:
            self._close_turn(event)
            self._meter.turn_began(event.at, is_wake=event.what is EventKind.FIRE)
            self._opening, self._last_sign = len(self._events), event
        elif event.what in ENDINGS:
            self._drop_ending()
            self._note_if_stopped(event)
            event = self._as_ending(event)
        elif event.what is EventKind.CANCEL:
            self._note_if_stopped(event)
            event = self._with_what_stands(event, Cause.WAKE_CANCELLED)
        self._events.append(event)

    def _name_the_opener(self, index: int) -> None:
        if (turn := self._state.turn) and isinstance(event := self._events[index], Event):
            self._events[index] = replace(event, by=_OPENED_BY[turn.origin])
        self._opening = None

    def _drop_ending(self) -> None:
        """A reply's end is not the turn's: the client closes it later, or a Stop hook sends it on."""
        self._events = [each for each in self._events if not (isinstance(each, Event) and each.what in ENDINGS)]

    def _note_if_stopped(self, event: Event) -> None:
        """A loop with no marker ends by deleting its wake or its last job."""
        schedule = self._state.schedule
        if not self._is_plain or schedule.loop_asked or schedule.jobs or schedule.unknown_job:
            return
        wake = schedule.wake
        has_ended = wake is None or wake.fate is Fate.STOPPED or (wake.lone and wake.fate is not Fate.PENDING)
        if has_ended and not any(isinstance(each, Event) and each.what is EventKind.STOP for each in self._events):
            self._events.append(self._here(event.at, EventKind.STOP, "its loop is over"))

    def _as_ending(self, event: Event) -> Event:
        turn = self._state.turn
        if turn and turn.error:
            event = replace(event, until=turn.error.resets_at)
            return self._with_what_stands(event, ERROR_CAUSES[turn.error.fault])
        was_cancelled = any(isinstance(each, Event) and each.what is EventKind.CANCEL for each in self._events)
        interrupted = was_cancelled or (turn and turn.ending is Ending.INTERRUPTED)
        return self._with_what_stands(event, Cause.WAKE_CANCELLED if interrupted else Cause.NO_REARM)

    def _with_what_stands(self, event: Event, cause: Cause) -> Event:
        """With what will still wake the loop. Only one with no marker is saved by any job, or by a monitor."""
        schedule, tasks = self._state.schedule, self._state.tasks
        jobs = [job for job in schedule.jobs.values() if self._is_plain or has_tag(job.prompt)]
        dues = [max(job.due + job.jitter, event.at) for job in jobs if job.due]
        if wake := schedule.pending:
            dues.append(wake.due + wake.slack)
        on_call = self._is_plain and any(_may_report(task, event.at) for task in tasks.running.values())
        turn = self._state.turn
        is_its_job = self._is_plain or bool(turn and turn.tagged and turn.origin is Origin.CRON)
        awaiting = tasks.fairy_out or on_call or (is_its_job and schedule.unknown_job and not schedule.listed)
        text = event.text.replace(", no wake armed", "", 1) if dues else event.text
        event = replace(event, loop_asked=bool(schedule.loop_asked))
        return replace(event, text=text, due=min(dues, default=None), awaiting=awaiting, cause=cause.value)

    def _close_turn(self, following: Event) -> None:
        """What the next turn's opening shows of the last: that it never ended, or that its client went."""
        turn, last = self._state.turn, self._last_sign
        restart = min((started for started in self._client_starts if last.at < started <= following.at), default=0)
        restarted = (self._left_at or restart) and last.at and following.what is not EventKind.FIRE
        if restarted:
            self._state.schedule.settle(Fate.UNLISTED, last.at, last.offset)
            self._state.tasks.running.clear()
        after: list[Event] = []
        if turn and turn.ending is None:
            cut = Event(last.at, EventKind.END, "the turn was cut short", last.path, last.offset, last.line)
            cause = Cause.PROCESS_GONE if turn.replied or restarted else Cause.WAKE_CANCELLED
            after.append(self._with_what_stands(cut, cause))
        if restarted:
            went = "its client exited" if self._left_at else "its client crashed or was killed, some time after this"
            ends = [each.at for each in self._events if isinstance(each, Event) and each.what in ENDINGS]
            alive_at = max([last.at, *(at for at in ends if at < restart)])
            gone = Event(self._left_at or alive_at, EventKind.CANCEL, went, last.path, last.offset, last.line)
            after.append(self._with_what_stands(gone, Cause.PROCESS_GONE))
        self._pass_on_turn()
        self._events += after
        self._pass_on()
        self._left_at = 0

    def _pass_on_turn(self) -> None:
        turn = self._state.turn
        if turn and turn.ending:
            did_nothing = not self._acted or (self._says_no_op and not self._changed)
            self._meter.turn_ended(empty=turn.replied and did_nothing, failed=turn.error is not None)
        else:
            self._drop_ending()
        self._pass_on()
        self._calls.clear()
        self._acted = self._changed = self._says_no_op = False

    def _pass_on(self) -> None:
        for event in self._events:
            self._listener(event)
        self._events = []


def _may_report(task: Task, at: float) -> bool:
    if task.kind is TaskKind.SHELL:
        return at < task.started + Limits().quiet_turn
    return task.expires is None or at < task.expires
