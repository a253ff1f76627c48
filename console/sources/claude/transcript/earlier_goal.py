"""How a goal stood at some place in a transcript. One round can be longer than all that we read of its end."""

from functools import partial
from itertools import islice

from console.host import lines
from console.judge.timeline.state import new_state
from console.judge.timeline.step import step
from console.model.goal import Goal
from console.sources.claude.transcript import goals
from console.sources.claude.transcript.reader import TranscriptReader

_MOST_RECORDS = 2000
_LINES_AFTER = 4  # the newest record, and those in which the client says what came of it


def _records_with(sign: bytes, descriptor: int, start: int, floor: int) -> dict[int, bytes]:
    """By offset. A call or its result can hold any words, and can be large."""
    with_the_sign = lines.backwards(descriptor, start, floor, sign)
    found = dict(islice(((offset, data) for offset, data in with_the_sign if b'"tool_use' not in data), _MOST_RECORDS))
    if found:
        for offset, _, data in islice(lines.forwards(descriptor, max(found), start), _LINES_AFTER):
            found[offset] = data
    return found


def goal_before(descriptor: int, start: int, floor: int) -> Goal | None:
    """Folds only the records of goals, from `floor` up to `start`. Both begin a line."""
    found: dict[int, bytes] = {}
    for sign in goals.SIGNS:
        found |= _records_with(sign, descriptor, start, floor)
    state = new_state()
    reader = TranscriptReader(partial(step, state))
    for offset in sorted(found):
        reader.read(found[offset], offset)
    return state.goal
