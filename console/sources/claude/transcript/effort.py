"""Whether a turn did any work, or only looked around and armed again."""

import os
import re
import shlex

from console.host import lines
from console.host.files import opened
from console.model.session import Origin
from console.sources.claude.transcript import records

_LOOKING_TOOLS = frozenset(
    ("Read", "Grep", "Glob", "ToolSearch", "ScheduleWakeup", "CronList", "TaskList", "TaskOutput")
)
_LOOKING_PROGRAMS = frozenset(
    ("cat", "ls", "date", "head", "tail", "echo", "pwd", "cd", "grep", "jq", "wc", "stat", "test", "true")
)
_LOOKING_SUBCOMMANDS = {"git": ("status", "log", "diff"), "engram-console": ("loop", "status")}
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_DISCARDED_OUTPUT = re.compile(r"(?:\s[\d&])?>\s*(?:&\d|/dev/null)(?![^\s;&|])")
_PLAIN_PROGRAM = re.compile(r"\s*([a-z][\w.-]*)(?:\s|$)")
_SUBSTITUTIONS = ("$(", "`")
_SEPARATORS = ";&|\n"
_PUNCTUATION = f"{_SEPARATORS}<>()"


def only_looks(block: records.Block) -> bool:
    if block.name != "Bash":
        return block.name in _LOOKING_TOOLS
    return command_only_looks(str(records.fields(block.input).get("command")))


def command_only_looks(command: str) -> bool:
    """Whether every part of a shell command is one that we know to change nothing. Any other is work."""
    first = _PLAIN_PROGRAM.match(command)  # this settles most commands, and lexing is slow
    if first and first[1] not in _LOOKING_PROGRAMS and first[1] not in _LOOKING_SUBCOMMANDS:
        return False
    if any(sign in command for sign in _SUBSTITUTIONS):
        return False
    lexer = shlex.shlex(_DISCARDED_OUTPUT.sub(" ", command), posix=True, punctuation_chars=_PUNCTUATION)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:  # a quotation is left open
        return False
    parts: list[list[str]] = [[]]
    for word in words:
        if not word or word.strip(_PUNCTUATION):
            parts[-1].append(word)
        elif word.strip(_SEPARATORS):  # a redirection or a subshell
            return False
        else:
            parts.append([])
    return all(_part_only_looks(part) for part in parts if part)


def _part_only_looks(words: list[str]) -> bool:
    folder, program = os.path.split(words[0])
    if folder not in _SYSTEM_FOLDERS and program != "engram-console":
        return False
    subcommand = "".join(words[1:2])
    return program in _LOOKING_PROGRAMS or subcommand in _LOOKING_SUBCOMMANDS.get(program, ())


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
