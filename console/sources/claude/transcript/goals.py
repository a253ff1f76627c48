"""What the records of /goal and of a Ralph loop tell. The client and the plugin say some of it only in words."""

import re

from console.host.files import Document
from console.model import events
from console.model.events import Event
from console.model.goal import LONGEST_GOAL, GoalKind, GoalOutcome, Halt
from console.model.text import paragraphs, safe_line
from console.model.times import MINUTE

SIGNS = (b'"goal_status"', b"Ralph ")  # a record that sets, checks or ends a goal holds one of these
_RALPH_BEGAN = "Ralph loop activated in this session"
_RALPH_ROUND = re.compile(r"Ralph iteration (\d{1,9})")
_RETRY = re.compile(r"retrying in (\d{1,4}) min")
_LONGEST_REASON = 1000


def from_status(status: Document, at: float, offset: int) -> Event:
    """A `goal_status` attachment. `met` beside `sentinel` means cleared, and not reached."""
    text = paragraphs(status.get("condition"), LONGEST_GOAL)
    reason = safe_line(status.get("reason"), _LONGEST_REASON)
    is_met = status.get("met") is True
    if status.get("sentinel") is True:
        if is_met:
            return events.GoalEnded(at, offset, GoalKind.GOAL, GoalOutcome.CLEARED, text)
        return events.GoalSet(at, offset, GoalKind.GOAL, text)
    if status.get("failed") is True:
        return events.GoalEnded(at, offset, GoalKind.GOAL, GoalOutcome.IMPOSSIBLE, text, reason)
    if is_met:
        return events.GoalEnded(at, offset, GoalKind.GOAL, GoalOutcome.REACHED, text, reason)
    return events.GoalUnmet(at, offset, GoalKind.GOAL, text, reason)


def from_notice(content: object, at: float, offset: int) -> Event | None:
    """A `system/informational` record."""
    words = safe_line(content)
    if words.startswith("Goal cleared after"):
        return events.GoalEnded(at, offset, GoalKind.GOAL, GoalOutcome.DROPPED, reason=words)
    if words.startswith("A hook blocked the turn from ending"):
        return events.GoalHalted(at, offset, Halt(at, offset, words, got_nowhere=True))
    if words.startswith("Goal paused"):
        return events.GoalHalted(at, offset, Halt(at, offset, words))
    retry = _RETRY.search(words)
    if retry and words.startswith("Goal still active"):
        return events.GoalHalted(at, offset, Halt(at, offset, words, retry_in=int(retry[1]) * MINUTE))
    return None


def from_command_output(text: str, typed: str, at: float, offset: int) -> Event | None:
    """What a slash command gave the model. `typed` is that command."""
    if _RALPH_BEGAN not in text:
        return None
    return events.GoalSet(at, offset, GoalKind.RALPH, paragraphs(typed.partition(" ")[2], LONGEST_GOAL))


def from_hook_message(message: Document, prompt: str, at: float, offset: int) -> Event | None:
    """A `hook_system_message` attachment. `prompt` is what a Stop hook last fed back."""
    found = _RALPH_ROUND.search(str(message.get("content")))
    if found is None or message.get("hookEvent", "Stop") != "Stop":
        return None
    return events.GoalUnmet(at, offset, GoalKind.RALPH, paragraphs(prompt, LONGEST_GOAL), next_round=int(found[1]))


def from_hook_success(success: Document, at: float, offset: int) -> Event | None:
    said = safe_line(success.get("stdout"))
    complaint = success.get("stderr")
    if success.get("hookEvent", "Stop") != "Stop":
        return None
    if "Ralph loop is stopping" in str(complaint):
        reason = safe_line(complaint).partition("Ralph loop:")[2].partition("Ralph loop is stopping")[0].strip()
        return events.GoalEnded(at, offset, GoalKind.RALPH, GoalOutcome.DROPPED, reason=reason)
    if "Ralph" in said and "Detected <promise>" in said:
        return events.GoalEnded(at, offset, GoalKind.RALPH, GoalOutcome.REACHED)
    if "Ralph" in said and "Max iterations" in said:
        return events.GoalEnded(at, offset, GoalKind.RALPH, GoalOutcome.OUT_OF_ROUNDS)
    return None
