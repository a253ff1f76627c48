"""An observation in which a newer probe's value was replaced by one that we know. Health must not rest on that."""

from msgspec.structs import replace

from console.judge.case import Case, verdict
from console.model.base import Status
from console.model.observation import ITS_PROBE
from console.model.session import Activity, Fault, Life, TaskKind
from console.model.verdict import Cause, Confidence, State, Verdict

_UPGRADE = "Upgrade this engram-console."


def _may_hide_trouble(case: Case, state: State) -> bool:
    """Whether what stands in for an unknown value is found where it decides this state."""
    seen, run = case.seen, case.run
    if seen.registry is Status.UNREADABLE or (seen.session and seen.session.status is Status.UNREADABLE):
        return True
    if any(client.life is Life.FOREIGN for client in seen.clients):
        return True
    match state:
        case State.WORKING:
            return bool(run.client and run.client.activity is Activity.STARTING)
        case State.ON_CALL:
            return bool(run.running(TaskKind.FAIRY))
        case State.LATE:
            return bool(run.error and run.error.fault is Fault.OTHER)
    return False


def allowing_for_it(case: Case, ruling: Verdict) -> Verdict:
    if ruling.state.troubled or not any(problem.path == ITS_PROBE for problem in case.seen.problems):
        return ruling
    if ruling.state is not State.OFF and _may_hide_trouble(case, ruling.state):
        summary = "Its probe sent a value that we do not know, and its state depends on that."
        return verdict(State.UNKNOWN, Cause.UNREADABLE, None, summary=summary, advice=_UPGRADE)
    doubt = ruling.doubt or f"Its probe sent a value that we do not know. {_UPGRADE}"
    return replace(ruling, confidence=Confidence.LIKELY, doubt=doubt)
