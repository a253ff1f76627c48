"""The commands that a session has asked to run, letter for letter. A pane shows a line break and a wrap alike."""

import glob
import heapq

from console.host import lines
from console.host.files import opened
from console.sources.claude.sessions.paths import written
from console.sources.claude.transcript import records

_TAIL = 1 << 20  # bytes
_MOST_SUBAGENTS = 50


def open_commands(transcript: str) -> list[str]:
    """Those that have no result yet, in the session's transcript and in its subagents'."""
    folder = glob.escape(transcript.removesuffix(".jsonl"))
    subagents = glob.glob(f"{folder}/subagents/**/agent-*.jsonl", recursive=True)
    paths = [transcript, *heapq.nlargest(_MOST_SUBAGENTS, subagents, key=written)]
    return [command for path in paths for command in _open_in(path)]


def _open_in(path: str) -> list[str]:
    blocks = _last_blocks(path)
    answered = {block.tool_use_id for block in blocks if block.type == "tool_result"}
    calls = [block for block in blocks if block.type == "tool_use" and block.id not in answered]
    commands = [records.fields(call.input).get("command") for call in calls]
    return [command for command in commands if isinstance(command, str)]


def _last_blocks(path: str) -> list[records.Block]:
    try:
        with opened(path) as (descriptor, info):
            floor = lines.line_start(descriptor, max(info.st_size - _TAIL, 0))
            tail = lines.backwards(descriptor, info.st_size, floor, b'"tool_')
            found = [records.decode(data) for _, data in tail]
    except OSError:
        return []
    return [block for record in found if record for block in record.blocks]
