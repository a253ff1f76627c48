"""What an aspirations agent's files show beside the verdict: findings, and events for triage."""

from collections.abc import Iterator

from console.judge.case import Case, Sight
from console.judge.findings.checks import future_dated
from console.judge.kinds.aspirations_activity import is_april_release, within
from console.model.aspirations import DIARY, STOP_REQUEST, AspirationsState
from console.model.history import LineKind, StoryLine
from console.model.observation import Observation
from console.model.text import count
from console.model.times import MINUTE
from console.model.verdict import Code, Finding, State, Verdict

SETTLING = 2 * MINUTE  # several desyncs hold briefly in a normal start or stop


def _desyncs_while_running(case: Case, files: AspirationsState) -> Iterator[str]:
    if files.heartbeat is None and not is_april_release(case.seen):
        yield "RUNNING with no heartbeat"
    if not files.mode:
        yield "RUNNING with no mode"
    if not files.runner.session and not files.stop.requested:
        yield "RUNNING with no runner session"
    if len(case.loop.live) > 1:
        yield "two processes hold the runner's session"
    if files.unguarded:
        yield f"its stop hook cannot guard it ({files.unguarded})"


def _desyncs_while_idle(case: Case, files: AspirationsState) -> Iterator[str]:
    if within(case, files.heartbeat, SETTLING):
        yield "a heartbeat while not RUNNING"
    if files.stop.requested:
        yield "a stop request while idle"
    if files.stop.checkpoint:
        yield "a stop that was never finished"
    # A clean stop in the April release leaves `loop-active` and `stop-loop` until the next start.
    if files.loop_active and not (is_april_release(case.seen) or files.stop.allowed):
        yield "loop-active while idle"
    if files.goal_at:
        yield "a goal checkpoint while idle"


def checks(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if (files := case.seen.aspirations) is None:
        return
    running = files.state == "RUNNING"
    if files.questions:
        yield Finding(Code.QUESTION_PENDING, f"{count(len(files.questions), 'question')} for you: {files.questions[0]}")
    if running and not files.deadman:
        yield Finding(Code.DEADMAN_DISABLED, "Its fallback wake is off: a turn that ends in prose ends the loop.")
    winding_down = not running and verdict.state is State.STOPPING
    if not (winding_down or within(case, files.state_at, SETTLING)):
        desyncs = _desyncs_while_running(case, files) if running else _desyncs_while_idle(case, files)
        if listed := "; ".join(desyncs):
            yield Finding(Code.STATE_DESYNC, f"Its files disagree: {listed}.")
    yield from future_dated(case, "Its heartbeat", files.heartbeat)


def events(seen: Observation) -> Iterator[StoryLine]:
    if (files := seen.aspirations) is None:
        return
    moments = (
        (files.runner.started, "runner-token", "the run began"),
        (files.heartbeat, "runner-heartbeat", "last heartbeat"),
        (files.diary, DIARY, "last diary entry"),
        (files.executing, "execute-in-flight", "a goal began executing"),
        (files.compacting, "compact-in-flight", "a compaction began"),
        (files.crashed, "crash-marker", "a turn ended in an API error or a full context"),
        (files.stop.requested, STOP_REQUEST, "a stop was asked for"),
        (files.recovered, "recovery-notice", files.recovery),
    )
    for at, name, text in moments:
        if at:
            yield StoryLine(at, LineKind.MARKER, text, f"{files.folder}/{name}")


def handoff(seen: Observation) -> Iterator[str]:
    if seen.aspirations and seen.aspirations.goal:
        yield f"goal {seen.aspirations.goal}"


def sight(seen: Observation) -> Sight:
    return Sight(("its state files",) if seen.aspirations else ())
