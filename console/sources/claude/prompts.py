"""Whether a person wrote the prompt that a UserPromptSubmit hook is given. The client runs it for every prompt."""

import json
import re
import time
from collections.abc import Iterator

from msgspec import Raw

from console.host import lines
from console.host.files import MEGABYTE, Document, as_dict, as_list, opened
from console.model.text import leads_with_tag
from console.sources.claude import records

# What the client wraps around a notice or another agent's message, and the stand-ins for /loop's own prompts.
_ENVELOPE = re.compile(
    r"\s*(?:Another Claude session sent a message:\s*)?(?:\[[^\]]{1,80}\][ \t]*)?"
    r"(?:<(?:task-notification|cross-session-message|agent-message|teammate-message|channel|wake|relay)[\s>]"
    r"|<<(?:autonomous-loop|loop\.md))"
)
_TAIL = 8 * MEGABYTE
_COMPARED = 150  # a fire record has its prompt on one line, cut at 200 characters
_FLUSH_WAIT = 1  # the client buffers its transcript, so a fire's records can come a moment after the hook begins


def is_from_a_person(prompt: str, source: object, transcript: str) -> bool:
    """`source` is the hook's own field, which few builds send."""
    if leads_with_tag(prompt) or _ENVELOPE.match(prompt):
        return False
    if source not in (None, "sdk"):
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


def _newest_first(transcript: str, needle: bytes = b"") -> Iterator[Document]:
    try:
        with opened(transcript) as (descriptor, info):
            floor = lines.line_start(descriptor, max(info.st_size - _TAIL, 0))
            for _, data in lines.backwards(descriptor, info.st_size, floor, needle):
                yield records.fields(Raw(data))
    except (OSError, ValueError):  # there is none before a session's first prompt
        return


def _since_last_message(transcript: str) -> Iterator[Document]:
    for record in _newest_first(transcript):
        if record.get("type") in ("user", "assistant") and not record.get("turnCompanion"):
            return
        yield record


def _is_fire_of(prompt: str, record: Document) -> bool:
    """Older clients leave the prompt out."""
    fired = str(record.get("prompt") or prompt)
    return record.get("subtype") == "scheduled_task_fire" and (_same(prompt, fired) or fired.startswith("<<"))


def _was_scheduled(prompt: str, transcript: str) -> bool:
    first_word = json.dumps("".join(prompt.split()[:1])[:40], ensure_ascii=False)[1:-1]
    for record in _newest_first(transcript, first_word.encode(errors="replace")):
        blocks = map(as_dict, as_list(as_dict(record.get("message")).get("content")))
        calls = [as_dict(each.get("input")) for each in blocks if each.get("name") in ("ScheduleWakeup", "CronCreate")]
        if any(_same(prompt, each.get("prompt")) for each in (record, *calls)):
            return True
    return False
