"""Whether a turn did any work, or only looked around and armed again."""

import re

from console.host import lines
from console.host.files import opened
from console.model.session import Origin
from console.sources.claude import records

_LOOKING_TOOLS = frozenset(
    ("Read", "Grep", "Glob", "ToolSearch", "ScheduleWakeup", "CronList", "TaskList", "TaskOutput")
)
_LOOKING_COMMAND = re.compile(
    r"\s*(?:$|(?:\S*/)?(?:cat|ls|date|head|tail|echo|pwd|cd|grep|jq|wc|stat|test|true|"
    r"git (?:status|log|diff)|engram-console (?:loop|status))\b)"
)


def only_looks(block: records.Block) -> bool:
    if block.name != "Bash":
        return block.name in _LOOKING_TOOLS
    return command_only_looks(str(records.fields(block.input).get("command")))


def command_only_looks(command: str) -> bool:
    command = re.sub(r"""'[^']*'|"[^"]*"|\d?>\s*(?:&\d|/dev/null)""", "", command)
    return ">" not in command and all(map(_LOOKING_COMMAND.match, re.split(r"[;&|\n]+", command)))


def was_quiet_wake(path: str) -> bool:
    """Whether the transcript's last turn was a wake in which nothing was changed. False if that cannot be told."""
    try:
        with opened(path) as (descriptor, info):
            for _, data in lines.backwards(descriptor, info.st_size):
                if (record := records.decode(data)) is None or record.is_sidechain:
                    continue
                if origin := records.opener(record):
                    return origin in (Origin.WAKE, Origin.CRON)
                if not all(only_looks(block) for block in record.blocks if block.type == "tool_use"):
                    return False
    except (OSError, ValueError):
        pass
    return False
