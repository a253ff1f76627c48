"""What an aspirations agent's files show beside the verdict: findings, and events for triage."""

from collections.abc import Iterator

from console.judge.aspirations_signs import is_april_release, within
from console.judge.case import Case, Sight
from console.judge.findings import future_dated
from console.model.aspirations import DIARY, STOP_REQUEST, AspirationsState
from console.model.history import LineKind, StoryLine
from console.model.observation import Observation
from console.model.text import count
from console.model.times import MINUTE
from console.model.verdict import Code, Finding, State, Verdict

SETTLING = 2 * MINUTE  # several desyncs hold briefly in a normal start or stop


def _desyncs_while_running(case: Case, mind: AspirationsState) -> Iterator[str]:
    if mind.heartbeat is None and not is_april_release(case.seen):
        yield "RUNNING with no heartbeat"
    if not mind.mode:
        yield "RUNNING with no mode"
    if not mind.runner.session and not mind.stop.requested:
        yield "RUNNING with no runner session"
    if len(case.run.live) > 1:
        yield "two processes hold the runner's session"
    if mind.unguarded:
        yield f"its stop hook cannot guard it ({mind.unguarded})"


def _desyncs_while_idle(case: Case, mind: AspirationsState) -> Iterator[str]:
    if within(case, mind.heartbeat, SETTLING):
        yield "a heartbeat while not RUNNING"
    if mind.stop.requested:
        yield "a stop request while idle"
    if mind.stop.checkpoint:
        yield "a stop that was never finished"
    # A clean stop in the April release leaves `loop-active` and `stop-loop` until the next start.
    if mind.loop_active and not (is_april_release(case.seen) or mind.stop.allowed):
        yield "loop-active while idle"
    if mind.goal_at:
        yield "a goal checkpoint while idle"


def checks(case: Case, ruling: Verdict) -> Iterator[Finding]:
    if (mind := case.seen.mind) is None:
        return
    running = mind.state == "RUNNING"
    if mind.questions:
        yield Finding(Code.QUESTION_PENDING, f"{count(len(mind.questions), 'question')} for you: {mind.questions[0]}")
    if running and not mind.deadman:
        yield Finding(Code.DEADMAN_DISABLED, "Its fallback wake is off: a turn that ends in prose ends the loop.")
    winding_down = not running and ruling.state is State.STOPPING
    if not (winding_down or within(case, mind.state_at, SETTLING)):
        desyncs = _desyncs_while_running(case, mind) if running else _desyncs_while_idle(case, mind)
        if listed := "; ".join(desyncs):
            yield Finding(Code.STATE_DESYNC, f"Its files disagree: {listed}.")
    yield from future_dated(case, "Its heartbeat", mind.heartbeat)


def events(seen: Observation) -> Iterator[StoryLine]:
    if (mind := seen.mind) is None:
        return
    moments = (
        (mind.runner.started, "runner-token", "the run began"),
        (mind.heartbeat, "runner-heartbeat", "last heartbeat"),
        (mind.diary, DIARY, "last diary entry"),
        (mind.executing, "execute-in-flight", "a goal began executing"),
        (mind.compacting, "compact-in-flight", "a compaction began"),
        (mind.crashed, "crash-marker", "a turn ended in an API error or a full context"),
        (mind.stop.requested, STOP_REQUEST, "a stop was asked for"),
        (mind.recovered, "recovery-notice", mind.recovery),
    )
    for at, name, text in moments:
        if at:
            yield StoryLine(at, LineKind.MARKER, text, f"{mind.folder}/{name}")


def handoff(seen: Observation) -> Iterator[str]:
    if seen.mind and seen.mind.goal:
        yield f"goal {seen.mind.goal}"


def sight(seen: Observation) -> Sight:
    return Sight(("its state files",) if seen.mind else ())
