"""An agent does not get well by losing the files that showed its trouble."""

from msgspec.structs import replace

from console.judge.case import Case, make_verdict
from console.model.base import Status
from console.model.memory import Memory, SeenInTrouble
from console.model.observation import Observation
from console.model.status import AgentStatus
from console.model.verdict import Cause, State, Verdict

_DATING_ERROR = 5  # a remote time moves a little with each measure of the clocks


def _as_it_is(seen: Observation) -> SeenInTrouble:
    session = seen.session if seen.session and seen.session.status is Status.PRESENT else None
    signs = [session and session.last_at, seen.marker and seen.marker.written, seen.engram and seen.engram.turn_ended]
    signs += [max(client.started, client.activity_at) for client in seen.clients]
    return SeenInTrouble(max(filter(None, signs), default=0), session is not None, seen.registry is Status.PRESENT)


def _only_shows_less(now: SeenInTrouble, before: SeenInTrouble) -> bool:
    has_lost = (before.transcript and not now.transcript) or (before.registry and not now.registry)
    return has_lost and now.last_sign <= before.last_sign + _DATING_ERROR


def noted(memory: Memory, status: AgentStatus) -> Memory:
    """Remembers what showed a trouble, until the agent is seen to be well."""
    state = status.verdict.state
    before = memory.in_trouble
    if not state.troubled:
        return replace(memory, in_trouble=None) if before else memory
    now = _as_it_is(status.seen)
    if state is State.UNKNOWN or (before and (_only_shows_less(now, before) or _is_the_same(now, before))):
        return memory
    return replace(memory, in_trouble=now)


def _is_the_same(now: SeenInTrouble, before: SeenInTrouble) -> bool:
    is_no_newer = now.last_sign <= before.last_sign + _DATING_ERROR
    return is_no_newer and (now.transcript, now.registry) == (before.transcript, before.registry)


def allowing_for_it(case: Case, verdict: Verdict) -> Verdict:
    before = case.memory.in_trouble
    if before is None or verdict.state.troubled or verdict.state in (State.OFF, State.STOPPING):
        return verdict
    now = _as_it_is(case.seen)
    if not _only_shows_less(now, before):
        return verdict
    lost = "Its transcript" if before.transcript and not now.transcript else "Its client's registry"
    summary = f"{lost} went out of sight while it was in trouble, and it has shown no sign of life since."
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, summary=summary, advice="Look at its terminal.")
