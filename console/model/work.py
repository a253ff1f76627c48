"""What an agent got done, as its records state it."""

from console.model.base import Frozen, Time


class Commit(Frozen, frozen=True):
    at: Time
    sha: str
    branch: str
    subject: str
    amends: bool = False  # it takes the place of the last one on its branch


class PullRequest(Frozen, frozen=True):
    at: Time
    number: int
    url: str
    is_merge: bool = False  # the agent merged it. Otherwise it opened it


class FileChange(Frozen, frozen=True):
    at: Time
    file: str


class ReachedGoal(Frozen, frozen=True):
    at: Time
    text: str


Deed = Commit | PullRequest | FileChange | ReachedGoal


class Work(Frozen, frozen=True):
    """In a period, oldest first."""

    goals: tuple[ReachedGoal, ...] = ()
    commits: tuple[Commit, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    files: tuple[str, ...] = ()  # the most often changed first
