"""A spare copy of what the journal remembers of running loops.

A dead loop may have left nothing by which to find it again, so a journal that is lost must not take it along.
"""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from console.host import writing
from console.host.files import read
from console.model.base import Refusal
from console.model.encoding import as_json
from console.model.memory import Memory

_LARGEST = 64 << 20


def _path(journal_path: str) -> str:
    return f"{journal_path}.spare"


def read_spare(journal_path: str) -> dict[str, Memory]:
    decode = msgspec.json.Decoder(dict[str, Memory]).decode
    return read(_path(journal_path), decode, _LARGEST).value or {}


def keep_spare(journal_path: str, memories: Mapping[str, Memory]) -> None:
    """Leaves the copy alone if it is up to date, or cannot be written."""
    running = {key: memory for key, memory in memories.items() if memory.declared or memory.running_as}
    if running == read_spare(journal_path):
        return
    with suppress(Refusal):
        writing.write(_path(journal_path), as_json(running), like=writing.PRIVATE)
