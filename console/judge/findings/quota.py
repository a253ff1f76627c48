"""Whether an account will reach a limit before that limit resets."""

from collections.abc import Iterator

from console.judge.case import Case
from console.model.quota import Quota, QuotaWindow
from console.model.times import HOUR, span
from console.model.verdict import Code, Finding, State, Verdict


def _runs_out(quota: Quota, window: QuotaWindow) -> float | None:
    if window.earlier_at is None or window.used <= window.earlier_used:
        return None
    pace = (window.used - window.earlier_used) / (quota.read_at - window.earlier_at)
    return quota.read_at + (100 - window.used) / pace


def pace(case: Case, verdict: Verdict) -> Iterator[Finding]:
    quota = case.seen.quota
    if quota is None or verdict.state is State.OFF:
        return
    for window in quota.windows:
        if window.resets is None or case.passed(window.resets):
            continue
        if window.used >= 100:
            yield Finding(Code.QUOTA_PACE, f"Its account's {window.name} quota is used up until it resets.")
            continue
        is_old = case.passed(quota.read_at + (window.length / 5 or HOUR))  # and so no longer the present pace
        if not is_old and (runs_out := _runs_out(quota, window)) and runs_out < window.resets:
            summary = (
                f"Its {window.name} quota runs out {span(window.resets - runs_out)} before it resets, at this pace. "
                f"Its account has used {window.used:.0f}%."
            )
            yield Finding(Code.QUOTA_PACE, summary)
