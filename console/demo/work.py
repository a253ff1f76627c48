"""What the simulated agents work on: the calls of a turn, and what is said at its end."""

from typing import NamedTuple

from console.demo.scribe import Fields

Call = tuple[str, Fields]


class Chore(NamedTuple):
    """`{n}` stands for the item in hand, and `{m}` for the next."""

    plan: str
    quick: tuple[Call, ...]
    slow: str  # the command that takes most of the turn
    outcome: str
    commit: str = ""  # its subject, if the turn makes one


def _bash(command: str) -> Call:
    return "Bash", {"command": command}


def _on_file(tool: str, path: str) -> Call:
    return tool, {"file_path": path}


_REVIEWS = (
    Chore(
        "PR {n} changes how the queue retries, so I will read that first.",
        (_bash("gh pr diff {n}"), _on_file("Read", "src/queue.py"), ("Grep", {"pattern": "max_retries"})),
        "pytest -q tests/test_queue.py",
        "Left two comments on PR {n}; PR {m} needs a rebase",
    ),
    Chore(
        "The author has answered on PR {n}.",
        (_bash("gh pr view {n} --comments"), _bash("gh pr checkout {n}")),
        "pytest -q tests/",
        "PR {n} is approved and merged; PR {m} is next",
    ),
)
CHORES = {
    "Review the queue": _REVIEWS,
    "Keep CI green": (
        Chore(
            "Job {n} failed on main, and passed when it was run again.",
            (_bash("gh run view {n} --log-failed"), _on_file("Read", "tests/test_clock.py"), _bash("git bisect start")),
            "git bisect run pytest -q tests/test_clock.py",
            "Bisected the flaky test in job {n}; a fix is in PR {m}",
        ),
        Chore(
            "The lint job is red since the last merge.",
            (_bash("gh run list --branch main"), _on_file("Edit", "src/export.py")),
            "make lint test",
            "Removed an unused import, and job {n} is green",
            "Remove an unused import",
        ),
    ),
    "Write the release notes": (
        Chore(
            "Some merges are not in the notes yet.",
            (_bash("git log --oneline v1.9..main"), _on_file("Read", "CHANGES.md"), _on_file("Edit", "CHANGES.md")),
            "mkdocs build --strict",
            "The notes now reach PR {n}; PR {m} needs an upgrade step",
            "Bring the notes up to PR {n}",
        ),
        Chore(
            "PR {n} renames a setting, which users must be told.",
            (_bash("gh pr view {n}"), _on_file("Edit", "docs/upgrading.md")),
            "make check-links",
            "Wrote the upgrade step for PR {n}",
            "Describe the upgrade step for PR {n}",
        ),
    ),
    "Answer the forum": (
        Chore(
            "Thread {n} asks why exports time out.",
            (_bash("forum read {n}"), ("Grep", {"pattern": "EXPORT_TIMEOUT"}), _on_file("Read", "docs/limits.md")),
            "python scripts/reproduce.py --rows 2000000",
            "Answered thread {n} with a workaround; thread {m} is next",
        ),
    ),
}
