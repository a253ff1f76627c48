"""The turns in a Codex rollout file."""

import re
from collections import deque

from msgspec.structs import replace

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, Document, Look, as_dict, as_int, failure, opened, reason, strict_json
from console.model.codex import Approval, Thread
from console.model.session import Ending, Failures, Origin, Session, Turn
from console.model.text import paragraphs, safe_line
from console.model.times import parse_iso
from console.sources.claude.paths import SESSION_ID
from console.sources.codex.errors import api_error
from console.sources.turn_log import argument_of

_REACH = 16 * MEGABYTE
_KEPT_TURNS = 200
_ENDS = ("task_complete", "turn_aborted")
CALLS = ("function_call", "custom_tool_call")
RESULTS = ("function_call_output", "custom_tool_call_output")
_FIRST_RESULT_MS = (
    10_000  # a command that is still running reports back after this long, unless its call says otherwise
)
_WRITING_TIME = 2
_BENEFIT_OF_DOUBT = 20


def find_rollout(codex_home: str, thread: str) -> str | None:
    """Not by glob, which takes a folder that it could not list for an empty one."""
    if not SESSION_ID.fullmatch(thread):
        return None
    paths = [f"{codex_home}/sessions"]
    look = Look(0)
    for prefix in ("", "", "", "rollout-"):  # year, month, day, file
        paths = [f"{folder}/{name}" for folder in paths for name in look.names(folder, prefix).value or ()]
    return max((path for path in paths if path.endswith(f"-{thread}.jsonl")), default=None)


def parsed(data: bytes) -> Document:
    try:
        return strict_json(data)
    except (ValueError, RecursionError):
        return {}


def usage_in(token_count: Document, which: str) -> int:
    return as_int(as_dict(as_dict(token_count.get("info")).get(which)).get("total_tokens")) or 0


def call_argument(call: Document) -> str:
    """A function's arguments are JSON in a string. A custom tool's input, such as a patch, is free text."""
    if isinstance(text := call.get("arguments"), str):
        return argument_of(parsed(text.encode(errors="replace")))
    text = paragraphs(call.get("input"))
    return argument_of({"input": re.findall(r"^\*\*\* \w+ File: (.+)", text, re.MULTILINE) or text})


def _client_version(descriptor: int, size: int) -> str:
    _, _, first = next(lines.forwards(descriptor, 0, size), (0, 0, b""))
    return safe_line(as_dict(parsed(first).get("payload")).get("cli_version"), 40)


def _first_needed(descriptor: int, size: int, wanted_from: float) -> int:
    """Where a first read begins: at a turn that did not fail, and that began before the history that is wanted."""
    floor = lines.line_start(descriptor, max(size - _REACH, 0))
    ended_well = False
    for offset, data in lines.backwards(descriptor, size, floor, b'"task_'):
        record = parsed(data)
        payload = as_dict(record.get("payload"))
        if payload.get("type") == "task_complete":
            ended_well = not payload.get("error")
        early_enough = (parse_iso(record.get("timestamp")) or 0) <= wanted_from
        if payload.get("type") == "task_started" and ended_well and early_enough:
            return offset
    return floor


class Turns:
    """What a rollout's records add up to, as they are fed in order."""

    def __init__(self, *, from_the_start: bool) -> None:
        self.turn: Turn | None = None
        self.failures: Failures | None = None
        self.open_calls: dict[str, Approval | None] = {}  # None for a call that may rightly take long
        self.earlier: deque[Turn] = deque(maxlen=_KEPT_TURNS)
        self.model = self.words = ""
        self.context: int | None = None
        self.window: int | None = None
        self._may_be_in_a_turn = not from_the_start
        self._limits: Document = {}
        self._asks_a_person = True

    def add(self, offset: int, record: Document) -> None:
        at = parse_iso(record.get("timestamp"))
        if at is None:
            return
        payload = as_dict(record.get("payload"))
        event = payload.get("type") if record.get("type") == "event_msg" else None
        if event == "task_started" or (self.turn is None and (self._may_be_in_a_turn or event in _ENDS)):
            self._begin(at, offset)
        if self.turn is None or self.turn.ending:
            return
        self.turn = replace(self.turn, last_at=at, offset=offset)
        if event in _ENDS:
            self.turn = self._ended(self.turn, payload)
        elif event == "token_count":
            self._limits = as_dict(payload.get("rate_limits")) or self._limits
            self.context = usage_in(payload, "last_token_usage") or self.context
            self.window = as_int(as_dict(payload.get("info")).get("model_context_window")) or self.window
        elif record.get("type") == "turn_context":
            self.model = safe_line(payload.get("model"), 80) or self.model
            reviewer = payload.get("approvals_reviewer") or "user"
            self._asks_a_person = payload.get("approval_policy") != "never" and reviewer == "user"
        elif record.get("type") == "compacted":  # an open call is dropped with the rest of the history
            self.open_calls.clear()
        elif record.get("type") == "response_item":
            self.turn = self._with_item(self.turn, payload)

    @property
    def approval(self) -> Approval | None:
        """Results are written together, so an ordinary command's may only be waiting for a slower call."""
        waits = [each for each in self.open_calls.values() if each]
        if escalated := next((each for each in waits if each.escalated), None):
            return escalated
        return waits[0] if waits and len(waits) == len(self.open_calls) else None

    def _begin(self, at: float, offset: int) -> None:
        if self.turn:
            self.earlier.append(self.turn)
        self.turn = Turn(at, Origin.UNKNOWN, at, offset)
        self.open_calls.clear()
        self._limits = {}

    def _ended(self, turn: Turn, payload: Document) -> Turn:
        self.open_calls.clear()
        words = paragraphs(payload.get("last_agent_message"), 1000)
        turn = replace(turn, replied=True, tool="", argument="", words=words)
        self.words = words or self.words
        if payload["type"] == "turn_aborted":
            return replace(turn, ending=Ending.INTERRUPTED)
        if not as_dict(payload.get("error")):
            self.failures = None
            return replace(turn, ending=Ending.CLOSED)
        error = api_error(payload["error"], self._limits, turn.last_at)
        count, since = (self.failures.count, self.failures.since) if self.failures else (0, turn.last_at)
        self.failures = Failures(count=count + 1, since=since, last_at=turn.last_at, offset=turn.offset, error=error)
        return replace(turn, ending=Ending.ERROR, error=error)

    def _with_item(self, turn: Turn, item: Document) -> Turn:
        kind = item.get("type")
        call = safe_line(item.get("call_id"))
        if kind in RESULTS:
            self.open_calls.pop(call, None)
            return replace(turn, tool="", argument="")
        if kind in CALLS:
            self.open_calls[call] = _approval(item, turn) if self._asks_a_person else None
            turn = replace(turn, tool=safe_line(item.get("name"), 60), argument=call_argument(item))
        elif kind != "reasoning" and item.get("role") != "assistant":
            return turn
        self.failures = None
        return replace(turn, replied=True)


def _approval(call: Document, turn: Turn) -> Approval | None:
    text = call.get("arguments")
    arguments = parsed(text.encode(errors="replace")) if isinstance(text, str) else {}
    escalated = arguments.get("sandbox_permissions") == "require_escalated"
    if not escalated and call.get("name") != "exec_command":
        return None
    command = arguments.get("cmd") or arguments.get("command")
    if isinstance(command, list):
        command = " ".join(map(str, command))
    running_time = min(as_int(arguments.get("yield_time_ms")) or _FIRST_RESULT_MS, 3 * _FIRST_RESULT_MS) / 1000
    answer_due = turn.last_at + running_time + _WRITING_TIME
    if not escalated:
        answer_due += _BENEFIT_OF_DOUBT
    return Approval(turn.last_at, safe_line(command, 200), answer_due, turn.offset, escalated)


class Rollout:
    """Reads only what has been appended since the last look."""

    def __init__(self) -> None:
        self._bookmark = Bookmark()
        self._turns = Turns(from_the_start=True)
        self._version = ""

    def read(self, look: Look, path: str, thread: str) -> tuple[Session, Thread]:
        look.watch(path)
        try:
            with opened(path) as (descriptor, info):
                if not self._bookmark.holds(descriptor, info):
                    start = _first_needed(descriptor, info.st_size, look.now - look.recall)
                    self._bookmark.move_to(descriptor, info, start)
                    self._turns = Turns(from_the_start=start == 0)
                    self._version = _client_version(descriptor, info.st_size)
                for offset, data in self._bookmark.new_lines(descriptor, info):
                    self._turns.add(offset, parsed(data))
        except (OSError, ValueError) as error:
            look.note(path, failure(error), reason(error))
            return Session(thread, path, failure(error)), Thread()
        turns = self._turns
        if (turn := turns.turn) is None:
            return Session(thread, path), Thread(version=self._version)
        every = (*turns.earlier, turn)
        busy = tuple((each.started, each.last_at) for each in every if not each.error)
        session = Session(
            thread,
            path,
            last_at=turn.last_at,
            turn=turn,
            known_since=every[0].started,
            busy=busy,
            failures=turns.failures,
            model=turns.model,
            version=self._version,
            context_tokens=turns.context,
            context_window=turns.window,
            earlier_words="" if turn.words else turns.words,
        )
        return session, Thread(approval=turns.approval, version=self._version)
