"""The goals in a Codex home."""

import os

from msgspec.structs import replace

from console.host.files import MEGABYTE, Look
from console.host.host import Host
from console.model.base import Status
from console.model.codex import CodexGoal, CodexThreadState, GoalStatus
from console.model.observation import Blindness, Observation
from console.model.session import Session
from console.model.settings import Target
from console.model.text import safe_line
from console.model.times import DAY
from console.sources.codex import config, goals
from console.sources.codex.holder import find_holder
from console.sources.codex.rollout import ARCHIVE, Rollout, find_rollouts
from console.sources.codex.thread import CodexThread, SeenThread
from console.sources.engram.home import default_name

CODEX_GOAL = "codex-goal"  # its kind
STAYS = 7 * DAY  # how long a goal is listed after it ended, or after it stopped where we never saw it
_LAST_WORDS_WITHIN = MEGABYTE // 4
_ROLLOUT_COMES_WITHIN = 60
_WINDS_DOWN_WITHIN = 3600


class CodexGoalSource:
    """Each thread that has a goal is one agent, and the thread's id is its member."""

    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._host = host
        self._database = goals.GoalsDatabase()
        self._known: dict[str, CodexGoal | None] = dict.fromkeys(target.remembered)
        self._rollouts: dict[str, str] = {}
        self._followed: dict[str, CodexThread] = {}
        self._finished: dict[str, Observation] = {}  # these are never read again

    def observe(self, look: Look) -> list[Observation]:
        home = self._target.home
        look.watch(home)
        if not (self._known or os.path.isdir(home)):
            return [self._blind(Blindness(f"{safe_line(home, 1000)} cannot be read: no such folder", misplaced=True))]
        look.watch(f"{home}/config.toml")
        folder = config.database_folder(home)
        path = f"{folder}/{goals.FILE}"
        stored = self._database.read(look, folder)
        if stored.status in (Status.INVALID, Status.UNREADABLE):
            return [self._blind(Blindness(f"Codex's goals in {safe_line(path, 1000)} cannot be read: {stored.why}"))]
        current = self._with_those_that_went(path, stored.value)
        wanted = {thread: goal for thread, goal in current.items() if self._may_be_listed(look, thread, goal)}
        self._find_rollouts(wanted)
        found = [self._observe_goal(look, thread, goal) for thread, goal in sorted(wanted.items())]
        listed = [seen for seen in found if not _has_left(seen, look.now)]
        self._keep_only(listed)
        return listed

    def _blind(self, blindness: Blindness) -> Observation:
        return Observation(default_name(self._target.home), CODEX_GOAL, self._target.home, blind=blindness)

    def _with_those_that_went(self, path: str, stored: goals.Goals | None) -> goals.Goals:
        """Clearing a goal deletes its row, and leaves no record."""
        status = GoalStatus.MISSING if stored is None else GoalStatus.CLEARED
        went = {}
        for thread, known in self._known.items():
            goal = known or CodexGoal(path, status)
            went[thread] = goal if goal.status.is_over else replace(goal, status=status)
        return went | (stored or {})

    def _may_be_listed(self, look: Look, thread: str, goal: CodexGoal) -> bool:
        if thread in self._known or look.now - goal.updated < STAYS:
            return True
        holder = find_holder(look, self._target.home, thread) if goal.status is GoalStatus.ACTIVE else None
        return holder is not None and holder.pid is not None

    def _find_rollouts(self, wanted: goals.Goals) -> None:
        unfinished = wanted.keys() - self._finished.keys()
        if not all(os.path.exists(self._rollouts.get(thread, "")) for thread in unfinished):
            found = find_rollouts(self._target.home)
            self._rollouts = {thread: found[thread] for thread in wanted.keys() & found.keys()}

    def _keep_only(self, listed: list[Observation]) -> None:
        self._known = {seen.member: seen.codex_goal for seen in listed}
        self._finished = {thread: seen for thread, seen in self._finished.items() if thread in self._known}
        unfinished = self._known.keys() - self._finished.keys()
        self._followed = {thread: each for thread, each in self._followed.items() if thread in unfinished}

    def _observe_goal(self, look: Look, thread: str, goal: CodexGoal) -> Observation:
        if f"/{ARCHIVE}/" in self._rollouts.get(thread, ""):
            goal = replace(goal, status=GoalStatus.CLEARED)
        finished = self._finished.pop(thread, None)
        seen = finished if finished and finished.codex_goal == goal else self._read_goal(look, thread, goal)
        if goal.status.is_over and not _is_winding_down(seen, look.now):
            self._finished[thread] = seen
        return seen

    def _read_goal(self, look: Look, thread: str, goal: CodexGoal) -> Observation:
        session, state, prompt = self._read_thread(look, thread, goal)
        folder = safe_line(os.path.basename(session.cwd), 40) if session else ""
        return Observation(
            f"{folder or 'goal'}-{thread[-4:]}",  # an id begins with the time, so only its end tells threads apart
            CODEX_GOAL,
            self._target.home,
            member=thread,
            found_by_sweep=True,
            problems=look.take_problems(),
            codex_thread=state,
            codex_goal=goal,
            session=session,
            prompt=prompt,
        )

    def _read_thread(self, look: Look, thread: str, goal: CodexGoal) -> SeenThread:
        home = self._target.home
        path = self._rollouts.get(thread)
        if path is None:
            if look.now - goal.created < _ROLLOUT_COMES_WITHIN:
                look.expire_in(1)
            absent = Session(thread, f"{home}/sessions/*/rollout-*-{thread}.jsonl", Status.ABSENT)
            return SeenThread(absent, CodexThreadState(home))
        if goal.status.is_over and thread not in self._followed:
            session = Rollout(has_a_goal=True, reach=_LAST_WORDS_WITHIN).read(look, path, thread, None)
            if session.turn is None or session.turn.ending:
                return SeenThread(session, CodexThreadState(home))
        if thread not in self._followed:
            self._followed[thread] = CodexThread(self._host.processes, has_a_goal=True)
        count_since = goal.created if self._target.metered else None
        return self._followed[thread].read(look, path, thread, count_since)


def _is_winding_down(seen: Observation, now: float) -> bool:
    """The turn in which a goal ends runs on, and has the agent's last words."""
    turn = seen.session.turn if seen.session else None
    return turn is not None and turn.ending is None and now - turn.last_at < _WINDS_DOWN_WITHIN


def _has_left(seen: Observation, now: float) -> bool:
    goal = seen.codex_goal
    if goal is None or not goal.status.is_over:
        return False
    last_record = seen.session.last_at if seen.session else None
    return now - (goal.updated or last_record or 0) > STAYS
