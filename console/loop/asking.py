"""The guard's question, to a loop whose turn would end with nothing armed."""

import os

from console.host.files import Document
from console.judge.guarding import coming_verdict, should_ask
from console.judge.kinds.plain import RULES
from console.loop.guard_note import GuardNote
from console.loop.turn_end import seen_at_rest
from console.model.check_in import CHECK_IN
from console.model.observation import Observation
from console.model.session import Origin, Session
from console.model.text import has_tag
from console.model.verdict import State, Verdict
from console.sources.claude.transcript.loop_evidence import runs_plain_loop
from console.sources.homes import is_aspirations_project

_PLAIN_STEPS = (
    "To arm it, call ScheduleWakeup with the loop's prompt. "
    "To end the loop for good, call ScheduleWakeup with `stop: true`."
)
_BEGUN_BY_A_HOOK = (Origin.REVIVE, Origin.NOTICE)


def question(steps: str) -> Document:
    """`steps` say how this kind of loop is armed, and ended."""
    return {"decision": "block", "reason": f"{CHECK_IN} {steps}"}


def ask_once(seen: Observation, verdict: Verdict, payload: Document, note: GuardNote, steps: str) -> Document | None:
    turn = seen.session.turn if seen.session else None
    if turn is None or not should_ask(seen, verdict):
        return None
    # The client sets this after a block, and also throughout a turn that a hook began, as our own wake does.
    # The transcript may lag, so only our note can prove that we have not yet asked in such a turn.
    may_have_asked = bool(payload.get("stop_hook_active"))
    if may_have_asked and (turn.origin not in _BEGUN_BY_A_HOOK or note.asked_in == turn.started):
        return None
    is_noted = note.keep_asked_in(turn.started)
    if may_have_asked and not is_noted:
        return None
    return question(steps)


def guard_plain_loop(payload: Document, now: float, note: GuardNote, *, has_run_a_marker: bool) -> Document | None:
    """For a loop with no marker, such as /loop."""
    seen = seen_at_rest(payload, now)
    if seen.session is None or _is_of_another_kind(seen.session, payload, has_run_a_marker=has_run_a_marker):
        note.looked(loop_goes_on=False)
        return None
    verdict = coming_verdict(RULES, seen, now)
    note.looked(loop_goes_on=verdict.state not in (State.OFF, State.DEAD))
    return ask_once(seen, verdict, payload, note, _PLAIN_STEPS)


def _is_of_another_kind(session: Session, payload: Document, *, has_run_a_marker: bool) -> bool:
    """Such a loop is ended in its own files, or kept going by its own hook, so its turn rightly arms nothing."""
    if session.goal and session.goal.is_open:
        return True
    project = os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd")
    if is_aspirations_project(str(project)):
        return True
    return not runs_plain_loop(session) and (has_run_a_marker or has_tag(session.loop_prompt))
