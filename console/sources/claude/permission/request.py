"""A request for permission, as the client gave it to our hook, and whether its dialog is still open.

The hook imports this, so it uses only modules that are quick to load.
"""

import os
import time
from typing import Any

from console.host.small_files import as_object, read_end, read_object

_TAIL = 1 << 20  # bytes of a transcript


class Dialog:
    """The client does not tell a hook that a person has said yes, so this is worked out from its files."""

    def __init__(self, request: dict[str, Any], entry_path: str, entry: dict[str, object], since: float) -> None:
        """`entry` is the client's registry entry from when it waited for this request."""
        self._request = request
        self._entry_path = entry_path
        self._entry = entry
        self._since = time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(since % 1 * 1000):03}Z", time.gmtime(since))
        self._transcript = str(request.get("transcript_path"))
        if agent := request.get("agent_id"):
            self._transcript = f"{self._transcript.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl"
        self._size_read = -1

    def has_closed(self) -> bool:
        return self._wait_has_ended() or self._call_has_moved_on()

    def _wait_has_ended(self) -> bool:
        entry = read_object(self._entry_path)
        if not entry:  # it may be half written
            return not os.path.exists(self._entry_path)
        if entry.get("status") != "waiting":
            return True
        if entry.get("waitingFor") != self._entry.get("waitingFor"):  # the next in a queue of dialogs may be ours
            self._entry = entry
        return entry.get("statusUpdatedAt") != self._entry.get("statusUpdatedAt")

    def _call_has_moved_on(self) -> bool:
        """While other dialogs are queued the registry does not change, and only the transcript shows the answer."""
        try:
            size = os.path.getsize(self._transcript)
        except OSError:
            return False
        if size == self._size_read:
            return False
        self._size_read = size
        lines = read_end(self._transcript, _TAIL).split(b"\n")
        records = [as_object(line) for line in lines if b'"tool_' in line or b'"call-started"' in line]
        earlier: set[object] = set()
        later: set[object] = set()
        for record in records:
            moved_on = later if str(record.get("timestamp", "")) >= self._since else earlier
            moved_on.update(_calls_moved_on(record))
        calls = [block for record in records for block in _blocks(record) if block.get("id") not in earlier]
        return bool(self._likeliest(calls) & later)

    def _likeliest(self, calls: list[dict[str, Any]]) -> set[object]:
        """The ids of the calls that may be this request's.

        The hook is given no id, and an input that the client or another hook has tidied. Of two calls that are as
        like it, either counts, which errs towards letting go.
        """
        asked = self._fields(self._request.get("tool_input"))
        of_its_tool = [call for call in calls if call.get("name") == self._request.get("tool_name")]
        differences = {call.get("id"): len(asked ^ self._fields(call.get("input"))) for call in of_its_tool}
        fewest = min(differences.values(), default=0)
        return {call for call, count in differences.items() if count == fewest}

    def _fields(self, given: object) -> set[tuple[str, str]]:
        """With paths written as the client gives them to a hook."""
        fields = {name: str(value) for name, value in given.items()} if isinstance(given, dict) else {}
        for name, text in fields.items():
            if name.endswith("path"):
                fields[name] = os.path.normpath(os.path.join(str(self._request.get("cwd")), os.path.expanduser(text)))
        return set(fields.items())


def _blocks(record: dict[str, Any]) -> list[dict[str, Any]]:
    match record:
        case {"message": {"content": [*blocks]}}:
            return [block for block in blocks if isinstance(block, dict)]
    return []


def _calls_moved_on(record: dict[str, Any]) -> set[object]:
    if record.get("type") == "call-started":
        return {record.get("toolUseId")}
    return {block.get("tool_use_id") for block in _blocks(record) if block.get("type") == "tool_result"}
