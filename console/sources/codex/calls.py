"""A call in a Codex rollout: its arguments, whether it is work, and whether it may be waiting for a person."""

import re

from console.host.files import Document, as_int, strict_json
from console.model.codex import Approval
from console.model.events import Effort
from console.model.text import safe_line
from console.sources.claude.transcript.effort import command_only_looks

_SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_CHANGING_TOOLS = ("apply_patch", "spawn_agent")
_GOAL_TOOLS = ("create_goal", "get_goal", "update_goal")
_LOOKING_TOOLS = ("update_plan", "view_image", "list_agent_models", "list_agents", "wait_agent")
_CHANGED_FILE = re.compile(r"^\*\*\* (?:\w+ File|Move to): (.+)", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_FIRST_RESULT_MS = 10_000  # a command that still runs reports back after this long, unless its call says otherwise
_WRITING_TIME = 2
_BENEFIT_OF_DOUBT = 20


def parsed(data: bytes) -> Document:
    try:
        return strict_json(data)
    except (ValueError, RecursionError):
        return {}


def changed_files(patch: str) -> list[str]:
    return _CHANGED_FILE.findall(patch)


def arguments_of(call: Document) -> Document:
    """A function's arguments are JSON in a string. A custom tool's input, such as a patch, is free text."""
    text = call.get("arguments")
    if isinstance(text, str):
        return parsed(text.encode(errors="replace"))
    text = str(call.get("input") or "")
    if files := changed_files(text):
        return {"input": files, "patch": text}
    return {"input": text}


def _command(arguments: Document) -> str:
    command = arguments.get("cmd") or arguments.get("command") or ""
    return " ".join(map(str, command)) if isinstance(command, list) else str(command)


def effort_of(tool: str, arguments: Document, *, has_worked: bool) -> Effort:
    """Once a turn has worked, no command is examined, since that is slow."""
    if tool in _CHANGING_TOOLS:
        return Effort.CHANGES
    if tool in _GOAL_TOOLS:
        return Effort.SCHEDULES
    if has_worked:
        return Effort.WORKS
    if tool in _LOOKING_TOOLS or (tool == "write_stdin" and not arguments.get("chars")):
        return Effort.LOOKS
    if tool in _SHELL_TOOLS and command_only_looks(_command(arguments)):
        return Effort.LOOKS
    return Effort.WORKS


def has_failed(result: Document) -> bool:
    """Codex states a command's exit code only in the heading that it puts before the output."""
    output = result.get("output")
    if not isinstance(output, str):
        return False
    code = _EXIT_CODE.search(output[:300].partition("\nOutput:")[0])
    return code is not None and code[1] != "0"


def possible_approval(tool: str, arguments: Document, at: float, offset: int) -> Approval | None:
    """None for a call that may rightly take long."""
    escalated = arguments.get("sandbox_permissions") == "require_escalated"
    if not escalated and tool != "exec_command":
        return None
    running_time = min(as_int(arguments.get("yield_time_ms")) or _FIRST_RESULT_MS, 3 * _FIRST_RESULT_MS) / 1000
    answer_due = at + running_time + _WRITING_TIME
    if not escalated:
        answer_due += _BENEFIT_OF_DOUBT
    return Approval(at, safe_line(_command(arguments), 200), answer_due, offset, escalated)
