"""What an agent got done, as its records state it. A run's log stores deeds, so fields are only ever added."""

from console.model.base import Frozen, Time


class Commit(Frozen, frozen=True, tag="commit"):
    at: Time
    sha: str
    branch: str
    subject: str
    amends: bool = False  # it takes the place of the last one on its branch


class PullRequest(Frozen, frozen=True, tag="pull-request"):
    at: Time
    number: int
    url: str
    is_merge: bool = False  # the agent merged it. Otherwise it opened it


class FileChange(Frozen, frozen=True, tag="file-change"):
    at: Time
    file: str


class ReachedGoal(Frozen, frozen=True, tag="reached-goal"):
    at: Time
    text: str


Deed = Commit | PullRequest | FileChange | ReachedGoal


class Work(Frozen, frozen=True):
    """In a period, oldest first."""

    goals: tuple[ReachedGoal, ...] = ()
    commits: tuple[Commit, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    files: tuple[str, ...] = ()  # the most often changed first
