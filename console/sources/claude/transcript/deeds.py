"""What a finished call got done: a file changed, a commit, or a pull request."""

import re

from msgspec import Raw

from console.host.files import Document, as_dict, as_int
from console.model.text import safe_line
from console.model.work import Commit, Deed, FileChange, PullRequest
from console.sources.claude.transcript.records import fields, unpack
from console.sources.git_output import commits_in, deeds_announced

GIT_OPERATION = b'"gitOperation"'  # the client's own account of a command that succeeded
_EDITING_TOOLS = frozenset(("Edit", "MultiEdit", "Write", "NotebookEdit"))
_MAY_ANNOUNCE = re.compile(rb"commit|cherry-pick|revert|pr create")


def may_get_something_done(tool: str, given: Raw) -> bool:
    """A quick test, which spares the decoding of most results."""
    return tool in _EDITING_TOOLS or (tool == "Bash" and _MAY_ANNOUNCE.search(given) is not None)


def deeds_of(tool: str, given: Raw, raw_result: Raw, at: float, *, has_failed: bool) -> list[Deed]:
    if tool in _EDITING_TOOLS:
        return [] if has_failed else _edit(fields(given), at)
    if tool != "Bash":
        return []
    if GIT_OPERATION in bytes(raw_result) and (stated := _stated(fields(raw_result), at)):
        return stated
    if not may_get_something_done(tool, given):
        return []
    # A command can commit and then fail. Its result is then only its output, as text.
    result = unpack(raw_result)
    output = result if isinstance(result, str) else as_dict(result).get("stdout")
    return deeds_announced(str(fields(given).get("command")), str(output), at)


def _edit(given: Document, at: float) -> list[Deed]:
    file = safe_line(given.get("file_path") or given.get("notebook_path"), 1000)
    return [FileChange(at, file)] if file else []


def _stated(result: Document, at: float) -> list[Deed]:
    operation = as_dict(result.get("gitOperation"))
    commits = _stated_commits(as_dict(operation.get("commit")), str(result.get("stdout")), at)
    return [*commits, *_stated_pull_request(as_dict(operation.get("pr")), at)]


def _stated_commits(commit: Document, output: str, at: float) -> list[Commit]:
    """The client names only a command's first commit, and no subject. Git's own lines have the rest."""
    sha = safe_line(commit.get("sha"), 64)
    if not sha:
        return []
    amends = commit.get("kind") == "amended"
    return commits_in(output, at, amends=amends) or [Commit(at, sha, safe_line(commit.get("branch")), "", amends)]


def _stated_pull_request(request: Document, at: float) -> list[PullRequest]:
    number = as_int(request.get("number"))
    action = request.get("action")
    if number is None or action not in ("created", "merged"):
        return []
    return [PullRequest(at, number, safe_line(request.get("url"), 400), is_merge=action == "merged")]
