"""Collects what an agent got done in a period."""

from collections import Counter

from console.judge.timeline.state import LoopState
from console.model.events import Event, GoalEnded
from console.model.goal import GoalOutcome
from console.model.work import Commit, Deed, FileChange, PullRequest, ReachedGoal, Work

MOST_KEPT = 5000  # of each sort


class WorkLog:
    """A commit or a pull request that is told again, as by a copied record, counts once."""

    def __init__(self, since: float) -> None:
        self._since = since
        self._goals: list[ReachedGoal] = []
        self._commits: dict[str, Commit] = {}
        self._pull_requests: dict[tuple[int, str, bool], PullRequest] = {}
        self._files: Counter[str] = Counter()

    def take(self, event: Event, state: LoopState) -> None:
        if type(event) is GoalEnded and event.outcome is GoalOutcome.REACHED:
            known = state.goal.text if state.goal and state.goal.kind is event.kind else ""
            self.add(ReachedGoal(event.at, event.text or known))

    def add(self, deed: Deed) -> None:
        if deed.at < self._since:
            return
        if isinstance(deed, FileChange):
            self._files[deed.file] += 1
        elif isinstance(deed, Commit):
            self._commits.setdefault(deed.sha, deed)
        elif isinstance(deed, PullRequest):
            self._pull_requests.setdefault((deed.number, deed.url, deed.is_merge), deed)
        else:
            self._goals.append(deed)

    def _standing_commits(self) -> list[Commit]:
        standing: list[Commit] = []
        for commit in sorted(self._commits.values(), key=lambda commit: commit.at):
            if commit.amends and standing and standing[-1].branch == commit.branch:
                standing.pop()
            standing.append(commit)
        return standing

    def work(self) -> Work:
        return Work(
            goals=tuple(self._goals[-MOST_KEPT:]),
            commits=tuple(self._standing_commits()[-MOST_KEPT:]),
            pull_requests=tuple(sorted(self._pull_requests.values(), key=lambda request: request.at)[-MOST_KEPT:]),
            files=tuple(file for file, _ in self._files.most_common(MOST_KEPT)),
        )
