"""Rules for a loop that spends more than it should."""

from console.judge.case import Case, make_verdict
from console.model.session import (
    STORM_FIRES,
    STORM_WINDOW,
    Spend,
)
from console.model.text import count
from console.model.verdict import Cause, State, Verdict


def wake_storm(case: Case) -> Verdict | None:
    session = case.loop.session
    if session is None or session.turn is None or case.loop.gone:
        return None
    if len(session.fires) <= STORM_FIRES or case.passed(session.fires[-STORM_FIRES - 1] + STORM_WINDOW):
        return None  # before the newer fires are asked about, since each would set a deadline that changes nothing
    recent = [at for at in session.fires if not case.passed(at + STORM_WINDOW)]
    if len(recent) <= STORM_FIRES:
        return None
    evidence = case.loop.at(session.turn.offset, f"{len(recent)} scheduled fires in 10 minutes led up to this record")
    return make_verdict(State.RUNAWAY, Cause.WAKE_STORM, session.storm_began or recent[STORM_FIRES], evidence)


def _can_still_spend(case: Case) -> bool:
    loop = case.loop
    has_no_marker = case.marker is not None and not case.marker.declared
    if has_no_marker and (case.memory.end or not loop.wake):
        return False
    return bool(loop.wake or loop.open_turn or loop.tasks)


def _overspent(case: Case, spend: Spend, used: int, most: int | None, noun: str) -> Verdict | None:
    if not most or used <= most:
        return None
    summary = f"This run has used {count(used, noun)}, and its budget is {most:,}."
    evidence = case.loop.at_last_turn(f"{count(used, noun)} counted up to this record")
    return make_verdict(State.RUNAWAY, Cause.OVER_BUDGET, spend.since, evidence, summary=summary)


def over_budget(case: Case) -> Verdict | None:
    overspent = has_overspent(case)
    return overspent if overspent and _can_still_spend(case) else None


def has_overspent(case: Case) -> Verdict | None:
    """For a kind that knows by itself that its loop can spend more."""
    session = case.loop.session
    if session is None or session.spend is None:
        return None
    spend = session.spend
    too_many_wakes = _overspent(case, spend, spend.wakes, case.agent.max_wakes, "wake")
    return too_many_wakes or _overspent(case, spend, spend.tokens, case.agent.max_tokens, "token")
