"""Commits and pull requests, as git and gh announce them in the output of a command, for any client."""

import re

from console.model.text import safe_line
from console.model.work import Commit, Deed, PullRequest

_RUNS_COMMIT = re.compile(r"\bgit\s[^;&|\n]{0,300}?\b(?:commit|cherry-pick|revert)\b")
_OPENS_PULL_REQUEST = re.compile(r"\bgh\s+pr\s+create\b")
_COMMIT_LINE = re.compile(r"^\[(\S{1,200}|detached HEAD)(?: \([^)\n]{1,40}\))? ([0-9a-f]{7,64})\] (.*)", re.MULTILINE)
_PULL_REQUEST_LINE = re.compile(r"^https?://\S{1,300}/pull/(\d{1,9})(?=\r?$)", re.MULTILINE)


def commits_in(output: str, at: float, *, amends: bool) -> list[Commit]:
    lines = _COMMIT_LINE.findall(output)
    return [Commit(at, sha, safe_line(branch), safe_line(subject, 200), amends) for branch, sha, subject in lines]


def deeds_announced(command: str, output: str, at: float) -> list[Deed]:
    """Only the output shows that something was made. The command tells it from a log that was merely printed."""
    deeds: list[Deed] = []
    if _RUNS_COMMIT.search(command):
        deeds += commits_in(output, at, amends="--amend" in command)
    if _OPENS_PULL_REQUEST.search(command) and "already exists" not in output:
        deeds += [
            PullRequest(at, int(line[1]), safe_line(line[0], 400)) for line in _PULL_REQUEST_LINE.finditer(output)
        ]
    return deeds
