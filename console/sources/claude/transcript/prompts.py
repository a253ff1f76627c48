"""Whether a person wrote the prompt that a UserPromptSubmit hook is given.

The client runs that hook for every prompt of every session, so this imports next to nothing.
"""

import json
import re
import time
from collections.abc import Iterator

from console.host.small_files import as_object, read_end
from console.model.text import leads_with_tag

# What the client wraps around a notice or another agent's message, and the stand-ins for /loop's own prompts.
_ENVELOPE = re.compile(
    r"\s*(?:Another Claude session sent a message:\s*)?(?:\[[^\]]{1,80}\][ \t]*)?"
    r"(?:<(?:task-notification|cross-session-message|agent-message|teammate-message|channel|wake|relay)[\s>]"
    r"|<<(?:autonomous-loop|loop\.md))"
)
_NEAR = 1 << 18  # bytes, within which a fire's own records lie
_FAR = 1 << 23
_COMPARED = 150  # a fire record has its prompt on one line, cut at 200 characters
_FLUSH_WAIT = 1  # the client buffers its transcript, so a fire's records can come a moment after the hook begins


def is_from_a_person(prompt: str, source: object, transcript: str) -> bool:
    """`source` is the hook's own field, which few builds send."""
    if leads_with_tag(prompt) or _ENVELOPE.match(prompt):
        return False
    if source is not None:
        return source == "user"
    if any(_is_fire_of(prompt, record) for record in _since_last_message(transcript)):
        return False
    if not _was_scheduled(prompt, transcript):
        return True
    # These very words were scheduled. A fire comes through the queue; what a person types at an idle prompt does not.
    deadline = time.monotonic() + _FLUSH_WAIT
    while not any(record.get("operation") in ("enqueue", "dequeue") for record in _since_last_message(transcript)):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.1)
    return False


def _same(prompt: str, other: object) -> bool:
    return isinstance(other, str) and " ".join(prompt.split())[:_COMPARED] == " ".join(other.split())[:_COMPARED]


def _newest_first(transcript: str, size: int, needle: bytes) -> Iterator[bytes]:
    """The lines near the transcript's end that hold the needle. There is none before a session's first prompt."""
    data = read_end(transcript, size)
    end = len(data)
    while (found := data.rfind(needle, 0, end)) >= 0:
        begin = data.rfind(b"\n", 0, found) + 1
        yield data[begin : data.find(b"\n", found)]
        end = begin


def _since_last_message(transcript: str) -> Iterator[dict[str, object]]:
    for record in map(as_object, _newest_first(transcript, _NEAR, b'"type"')):
        if record.get("type") in ("user", "assistant") and not record.get("turnCompanion"):
            return
        yield record


def _is_fire_of(prompt: str, record: dict[str, object]) -> bool:
    """Older clients leave the prompt out."""
    fired = str(record.get("prompt") or prompt)
    return record.get("subtype") == "scheduled_task_fire" and (_same(prompt, fired) or fired.startswith("<<"))


def _scheduled_prompts(record: dict[str, object]) -> Iterator[object]:
    yield record.get("prompt")
    match record:
        case {"message": {"content": [*blocks]}}:
            for block in blocks:
                match block:
                    case {"name": "ScheduleWakeup" | "CronCreate", "input": {"prompt": prompt}}:
                        yield prompt


def _was_scheduled(prompt: str, transcript: str) -> bool:
    first_word = json.dumps("".join(prompt.split()[:1])[:40], ensure_ascii=False)[1:-1].encode(errors="replace")
    for line in _newest_first(transcript, _FAR, b'"prompt":'):
        if first_word in line and any(_same(prompt, each) for each in _scheduled_prompts(as_object(line))):
            return True
    return False
