"""The Loop Steward's rules: debt to regime, regime to adjustment, and the limits on an adjustment."""

from msgspec.structs import replace

from console.model.base import Refusal
from console.model.steward import GROUP, Adjustment, Debt, Regime
from console.model.times import HOUR

PASS_INTERVAL = 4 * HOUR
_CAPS = {
    "evidence_drain": 5000,
    "already_exists": 10000,
    "stale_reject": 10000,
    "cue_hygiene": 5000,
    "adjudication_limit": 5000,
}
_PHASES = (
    "triage", "merge", "calibrate", "infer", "evidence_adjudication", "edge_adjudication", "replay", "prune",
    "compact", "reflect", "reindex", "graph_embed", "microglia", "immunity", "dream",
)  # fmt: skip


def classify(debt: Debt) -> Regime:
    """A pass measures neither latency nor reachability, so those two regimes never come of debt."""
    deferred = debt.deferred_evidence
    cues = debt.cue_only_episodes
    if cues >= 500 and cues >= 0.4 * deferred and deferred < 2000:
        return Regime.INTAKE_HEAVY
    if debt.should_trigger_mop or deferred >= 100 or cues >= 200 or debt.open_work >= 800:
        return Regime.DEBT_HEAVY
    return Regime.HEALTHY


def _within(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def propose(debt: Debt) -> Adjustment:
    regime = classify(debt)
    base = Adjustment(
        regime=regime.value, intake={"pattern_junk_reject": True}, expected={"continuity_must_pass": True}
    )
    if regime is Regime.HEALTHY:
        return replace(base, reason="the backlog is small, so nothing needs adjusting")
    if regime is Regime.INTAKE_HEAVY:
        budgets = (800, 400, 400, _within(debt.cue_only_episodes // 3, 500, 2000), 300)
        boost = "compact"
        score = 0.9
        reason = f"{debt.cue_only_episodes} cue-only episodes; capture less"
    else:
        budgets = (_within(debt.deferred_evidence // 4, 1000, 5000), 500, 500, 500, 400)
        boost = "evidence_adjudication"
        score = 0.85
        reason = f"{debt.deferred_evidence} deferred; drain the backlog"
    return replace(
        base,
        reason=reason,
        budgets=dict(zip(_CAPS, budgets, strict=True)),
        phase_boost=(boost, "prune"),
        phase_defer=("graph_embed", "dream"),
        intake=base.intake | {"auto_extract_min_score": score},
    )


def vetted(given: Adjustment) -> tuple[Adjustment, list[str]]:
    """A hand-made adjustment within the steward's limits, and what had to change. Raises Refusal."""
    if not given.reason.strip():
        raise Refusal("the adjustment has no reason; give it one")
    if given.max_risk != "low":
        raise Refusal('the steward accepts only max_risk "low"')
    if given.regime not in {regime.value for regime in Regime}:  # the real one would store it as an active `healthy`
        raise Refusal(f"the adjustment's regime must be one of {', '.join(Regime)}")
    intake = given.intake | {"pattern_junk_reject": True}
    if "auto_extract_min_score" in intake:
        intake["auto_extract_min_score"] = min(max(intake["auto_extract_min_score"], 0.0), 1.0)
    kept = replace(
        given,
        group_id=GROUP,
        ttl_hours=min(max(given.ttl_hours, 1), 48),
        budgets={name: _within(value, 0, _CAPS.get(name, max(value, 0))) for name, value in given.budgets.items()},
        phase_boost=tuple(phase for phase in given.phase_boost if phase in _PHASES),
        phase_defer=tuple(phase for phase in given.phase_defer if phase in _PHASES),
        intake=intake,
    )
    names = ("group_id", "ttl_hours", "budgets", "phase_boost", "phase_defer", "intake")
    changed = [name for name in names if getattr(given, name) not in (getattr(kept, name), {})]
    return kept, [f"{name} was brought within the steward's limits" for name in changed]
