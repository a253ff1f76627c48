"""What an event of a Codex rollout says was done: files changed, a commit, or a pull request."""

from console.host.files import Document, as_dict, as_list
from console.model.text import safe_line
from console.model.work import Deed, FileChange
from console.sources.git_output import deeds_announced


def deeds_of(payload: Document, at: float) -> list[Deed]:
    item = as_dict(payload.get("item")) if payload.get("type") == "item_completed" else {}
    if item.get("type") == "CommandExecution":
        command = " ".join(map(str, as_list(item.get("command"))))
        return deeds_announced(command, str(item.get("aggregated_output")), at)
    if item.get("type") == "FileChange" and item.get("status") == "completed":
        return _changes(item, at)
    if payload.get("type") == "patch_apply_end" and payload.get("success") is True:  # as older clients record it
        return _changes(payload, at)
    return []


def _changes(patch: Document, at: float) -> list[Deed]:
    return [FileChange(at, safe_line(file, 1000)) for file in as_dict(patch.get("changes"))]
