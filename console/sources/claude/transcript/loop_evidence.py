"""What a transcript shows of its session's part in a loop."""

from console.host import lines
from console.host.files import as_dict, opened
from console.model.check_in import is_our_own_wake
from console.model.home_files import MARKER_FILE
from console.model.session import Origin, Session
from console.model.text import has_tag, is_loop_command, leads_with_tag
from console.model.times import parse_iso
from console.sources.claude.transcript import records
from console.sources.claude.transcript.ends import is_headless
from console.sources.claude.transcript.reach import offset_at
from console.sources.claude.transcript.records import Block, Record

_ARMING_TOOLS = ("ScheduleWakeup", "CronCreate")
_ROUNDING = 1  # a marker's times are in whole seconds
_LONGEST_CALL = 60  # of one that we take to have written the marker, when no result shows its end


class WakeSigns:
    """When a session last armed a tagged wake, or took a tagged turn. It reads each part of the file once."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._inode = 0
        self._searched = 0
        self._last = 0.0

    def last(self) -> float:
        """0 if it never did."""
        try:
            with opened(self._path) as (descriptor, info):
                if info.st_ino != self._inode or info.st_size < self._searched:
                    self._inode = info.st_ino
                    self._searched = 0
                found = lines.backwards(descriptor, info.st_size, self._searched, b"loop-wake")
                self._last = next(filter(None, (_time_of_sign(data) for _, data in found)), self._last)
                self._searched = lines.line_start(descriptor, info.st_size)
        except (OSError, ValueError):
            pass
        return self._last


def _time_of_sign(data: bytes) -> float | None:
    record = records.decode(data)
    if record is None or record.is_sidechain:
        return None
    if _arms_a_tagged_wake(record) or _opens_a_tagged_turn(record):
        return parse_iso(record.timestamp)
    return None


def _arms_a_tagged_wake(record: Record) -> bool:
    """A wake that is carried into a new session counts."""
    armed = [records.fields(block.input) for block in record.blocks if block.name in _ARMING_TOOLS]
    armed.append(as_dict(records.fields(record.attachment).get("wakeup")))
    return any(has_tag(str(each.get("prompt"))) for each in armed)


def _opens_a_tagged_turn(record: Record) -> bool:
    """A script may hand the wake prompt to `claude -p`, which is then only a round of its loop."""
    origin = records.opener(record)
    if origin is None or (origin not in (Origin.WAKE, Origin.CRON) and is_headless(record)):
        return False
    return leads_with_tag(record.text) and not is_our_own_wake(record.text)


def wrote_marker_at(path: str, time: float) -> bool:
    """Whether a call that names the marker, or our command that makes it, was running at that time."""
    running: set[str | None] = set()
    try:
        with opened(path) as (descriptor, info):
            for *_, data in lines.forwards(descriptor, offset_at(descriptor, info.st_size, time), info.st_size):
                record = records.decode(data)
                at = parse_iso(record.timestamp) if record else None
                if record is None or at is None:
                    continue
                if at > time + _ROUNDING:
                    break
                if at > time - _LONGEST_CALL:
                    running.update(block.id for block in record.blocks if _names_the_marker(block))
                if at < time:
                    running.difference_update(block.tool_use_id for block in record.blocks)
    except (OSError, ValueError):
        return False
    return bool(running)


def _names_the_marker(block: Block) -> bool:
    if block.name not in ("Bash", "Write"):
        return False
    given = records.fields(block.input)
    text = str(given.get("command") or given.get("file_path"))
    return MARKER_FILE in text or "loop start" in text


def runs_plain_loop(session: Session) -> bool:
    """Whether /loop or a goal keeps it going. The client stands a `<<name>>` in for a /loop that has no prompt."""
    if session.goal and not session.goal.is_over:
        return True
    if session.loop_asked or any(job.began_loop for job in session.jobs):
        return True
    prompt = session.wake.prompt if session.wake else ""
    return is_loop_command(prompt) or prompt.startswith("<<")
