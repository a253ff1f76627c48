"""The lines of triage's timeline: what each event changed, in words, in bounded memory."""

from collections import Counter, deque
from itertools import islice
from statistics import median_low

from msgspec.structs import replace

from console.judge.timeline.incidents import is_trouble
from console.judge.timeline.state import LoopState
from console.model import events
from console.model.events import Event
from console.model.goal import Goal
from console.model.history import ENDINGS, OPENINGS, WOKEN_BY_A_NOTICE, LineKind, Span, StoryLine, TrackRecord
from console.model.session import Ending, Origin, Task, TaskKind, Turn, Wake, WakeOutcome, WakeSource
from console.model.text import safe_line
from console.model.times import span as length_in_words

NEWEST = 1500
AROUND = 20  # lines kept on each side of an incident
MOST_WITH_LINES = 100
_SILENT = frozenset((events.Replied, events.CallBegan, events.CallEnded, events.Noted))
_OPENINGS = {
    Origin.HUMAN: (LineKind.HUMAN, "a person typed"),
    Origin.OPERATOR: (LineKind.HUMAN, "the operator sent"),
    Origin.WAKE: (LineKind.FIRE, "the wake fired"),
    Origin.CRON: (LineKind.FIRE, "a cron job fired"),
    Origin.ROUND: (LineKind.FIRE, "a round began"),
    Origin.UNSTATED: (LineKind.FIRE, "a turn began"),
    Origin.NOTICE: (LineKind.TURN, WOKEN_BY_A_NOTICE),
    Origin.REVIVE: (LineKind.TURN, "a wake prompt was sent"),
    Origin.SCRIPT: (LineKind.TURN, "a script sent a prompt"),
    Origin.UNKNOWN: (LineKind.TURN, "a turn began"),
}
_LOST_WAKES = {
    WakeOutcome.STOPPED: (LineKind.STOP, "the agent stopped its loop"),
    WakeOutcome.CANCELLED: (LineKind.CANCEL, "the client dropped the wake (Esc, or it was closed)"),
    WakeOutcome.UNLISTED: (LineKind.CANCEL, "the client no longer lists the wake"),
}
_TASK_LINES = {
    TaskKind.FAIRY: (LineKind.FAIRY, LineKind.FAIRY_END),
    TaskKind.MONITOR: (LineKind.MONITOR, LineKind.MONITOR_END),
}


def _ending_words(turn: Turn, state: LoopState) -> str:
    words = "turn interrupted" if turn.ending is Ending.INTERRUPTED else "turn ended"
    has_job = any(job.due for job in state.schedule.jobs.values())
    if not (state.schedule.pending or has_job or state.goal or turn.origin in (Origin.ROUND, Origin.UNSTATED)):
        words += ", no wake armed"
    return f"{words}: {safe_line(turn.words, 120)}" if turn.words else words


class Story:
    def __init__(self) -> None:
        self._newest: deque[tuple[int, StoryLine]] = deque(maxlen=NEWEST)
        self._around: deque[list[tuple[int, StoryLine]]] = deque(maxlen=2 * MOST_WITH_LINES)
        self._count = 0
        self._path = ""
        self._was_trouble = False
        self._armed = 0
        self._fired = 0
        self._lateness: Counter[int] = Counter()
        # How things stood before the present event.
        self._turns_begun = 0
        self._ending: int | None = None  # the number of the line that ends the present turn, so far
        self._ended_at: tuple[Ending | None, int] = (None, 0)
        self._wake: Wake | None = None
        self._goal: Goal | None = None
        self._job_dues: list[float] = []
        self._tasks: dict[str, Task] = {}

    def take(self, event: Event, state: LoopState) -> None:
        if state.turns_begun != self._turns_begun and state.turn:
            self._turns_begun = state.turns_begun
            self._tell_opening(event, state.turn)
        elif type(event) in _SILENT:
            return
        if state.turn:
            self._tell_ending(event, state.turn, state)
        self._tell_wake(event, state.schedule.wake)
        self._tell_tasks(event, state)
        self._tell_goal(event, state.goal)
        self._job_dues = [job.due for job in state.schedule.jobs.values() if job.due]
        if type(event) is events.SessionRenewed:
            self._path = event.path
        elif type(event) is events.Compacted:
            self._add(event, LineKind.COMPACTION, "context compacted")
        elif type(event) is events.LoopEnded and event.offset:
            self._add(event, LineKind.STOP, "the agent ended its loop")
        elif type(event) is events.ClientWent and event.offset:
            how = "its client exited" if state.left_at else "its client crashed or was killed, some time after this"
            self._add(event, LineKind.CANCEL, how)

    def take_span(self, span: Span) -> None:
        if self._was_trouble or is_trouble(span):
            self._around.append(list(islice(reversed(self._newest), AROUND)))
        self._was_trouble = is_trouble(span)

    def _add(self, event: Event, what: LineKind, text: str, until: float | None = None, task: str = "") -> None:
        self._count += 1
        self._newest.append((self._count, StoryLine(event.at, what, text, self._path, event.offset, None, until, task)))

    def _tell_opening(self, event: Event, turn: Turn) -> None:
        what, text = _OPENINGS[turn.origin]
        if what is LineKind.HUMAN and isinstance(event, events.TurnBegan | events.UnmarkedPrompt):
            text += f": {safe_line(event.prompt, 120)}"
        self._add(event, what, text)
        self._ending = None
        self._ended_at = (None, 0)
        if what is LineKind.FIRE:
            self._fired += 1
        due = min(self._job_dues, default=None) if turn.origin is Origin.CRON else None
        if turn.origin is Origin.WAKE and self._wake and self._wake.outcome is WakeOutcome.PENDING:
            due = self._wake.due + self._wake.slack
        if due:
            self._lateness[max(round(event.at - due), 0)] += 1

    def _tell_ending(self, event: Event, turn: Turn, state: LoopState) -> None:
        """A reply's end is not the turn's: the client closes it later, or a Stop hook sends it on."""
        ended_at = (turn.ending, turn.offset if turn.ending else 0)
        if ended_at == self._ended_at or type(event) is events.Compacted:
            return
        self._ended_at = ended_at
        self._take_back_ending()
        if turn.error:
            self._add(event, LineKind.ERROR, turn.error.text)
        elif turn.ending:
            self._add(event, LineKind.END, _ending_words(turn, state))
        self._ending = self._count if turn.ending else None

    def _take_back_ending(self) -> None:
        if self._ending is None:
            return
        later = []
        while self._newest and self._newest[-1][0] >= self._ending:
            later.append(self._newest.pop())
        self._newest.extend(each for each in reversed(later) if each[0] != self._ending)

    def _tell_wake(self, event: Event, wake: Wake | None) -> None:
        before = self._wake
        self._wake = wake
        if wake is None or wake is before:
            return
        is_new = before is None or (wake.armed_at, wake.offset) != (before.armed_at, before.offset)
        if wake.outcome in _LOST_WAKES and (before is None or before.outcome is not wake.outcome):
            self._add(event, *_LOST_WAKES[wake.outcome])
        elif is_new:
            self._tell_new_wake(event, wake)

    def _tell_new_wake(self, event: Event, wake: Wake) -> None:
        if wake.source is WakeSource.FALLBACK:
            self._add(event, LineKind.FALLBACK, "the client will retry once", wake.due)
            return
        self._armed += 1
        if type(event) in (events.WakeArmed, events.RoundPlanned):
            words = f"wake armed for {length_in_words(wake.delay or wake.due - event.at)}"
            self._add(event, LineKind.ARM, f"{words}: {wake.reason}" if wake.reason else words, wake.due)
        else:
            self._add(event, LineKind.ARM, "the client lists a wake", wake.due)

    def _tell_goal(self, event: Event, goal: Goal | None) -> None:
        before = self._goal
        self._goal = goal
        if goal is None or goal is before:
            return
        reason = f": {safe_line(goal.reason, 120)}" if goal.reason else ""
        if not goal.is_open and (before is None or before.is_open):
            self._add(event, LineKind.STOP, f"goal {goal.outcome}{reason}")
        elif type(event) is events.GoalSet:
            self._add(event, LineKind.MARKER, f"goal set: {safe_line(goal.text, 120)}")
        elif type(event) is events.GoalUnmet:
            self._fired += 1
            self._add(event, LineKind.MARKER, f"not done, so round {goal.round:,} began{reason}")
        elif type(event) is events.GoalHalted:
            self._add(event, LineKind.CANCEL, f"the client said: {safe_line(event.halt.words, 120)}")

    def _tell_tasks(self, event: Event, state: LoopState) -> None:
        for task in state.tasks.finished if self._tasks else ():
            known = self._tasks.get(task.id)
            if known and known.started == task.started:
                del self._tasks[task.id]
                ending = Event(task.ended or event.at, event.offset)
                self._add(ending, _TASK_LINES[task.kind][1], f"{task.description} {task.outcome}", task=task.id)
        if not isinstance(event, events.TaskBegan | events.TaskListed):
            return
        task = state.tasks.running.get(event.task.id, event.task)
        if task.kind in _TASK_LINES and task.id not in self._tasks:
            self._tasks[task.id] = task
            verb = "resumed" if task.resumed else "started"
            self._add(event, _TASK_LINES[task.kind][0], f"{task.description} {verb}", task.expires, task.id)

    def lines(self) -> list[StoryLine]:
        """The newest, and those around each incident."""
        kept = dict(self._newest)
        oldest = min(kept, default=0)  # a later line that is missing from the newest was taken back
        kept.update(each for lines in self._around for each in lines if each[0] < oldest)
        return _with_their_ends([kept[number] for number in sorted(kept)])

    def left_out(self) -> int:
        return max(self._newest[0][0] - 1, 0) if len(self._newest) == self._newest.maxlen else 0

    def track_record(self) -> TrackRecord:
        lateness = list(self._lateness.elements())
        return TrackRecord(
            armed=self._armed,
            fired=self._fired,
            median_lateness=median_low(lateness) if lateness else None,
            worst_lateness=max(lateness, default=None),
        )


def _with_their_ends(lines: list[StoryLine]) -> list[StoryLine]:
    """Gives each turn, wake and task the time at which it really ended."""
    open_now: dict[str, int] = {}

    def close(lane: str, at: float) -> None:
        if (index := open_now.pop(lane, None)) is not None:
            planned = lines[index].until
            lines[index] = replace(lines[index], until=min(at, planned) if planned and lane == "wake" else at)

    for index, line in enumerate(lines):
        if line.what in OPENINGS:
            close("turn", lines[index - 1].at)
            open_now["turn"] = index
        elif line.what in ENDINGS:
            close("turn", line.at)
        elif line.what in (LineKind.ARM, LineKind.FALLBACK):
            close("wake", line.at)
            open_now["wake"] = index
        elif line.what in (LineKind.CANCEL, LineKind.STOP):
            close("wake", line.at)
        elif line.what in (LineKind.FAIRY, LineKind.MONITOR):
            open_now[line.task] = index
        elif line.task:
            close(line.task, line.at)
    return lines
