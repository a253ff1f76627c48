"""Steward passes: sense, classify, apply, verify. Through the real program where there is one, else by our own hand."""

import json
import os

import msgspec
from msgspec.structs import replace

from console.actions.context import ActionContext
from console.actions.steward_program import PassAnswer, Program
from console.host import web, writing
from console.host.files import Document, Look
from console.judge.findings.steward import PASS_INTERVAL, propose, vetted
from console.model.action import Outcome, PassResult, Result, StewardApply, StewardClear, StewardPass
from console.model.base import Refusal
from console.model.steward import ADJUSTMENT_FILE, AUDIT_FILE, GROUP, Adjustment, Debt, PassStep, Regime, StewardFiles
from console.model.text import count, safe_line
from console.model.times import HOUR, iso_offset, span
from console.sources.steward import StewardReader, fetch_debt

_AUDITED = (
    "regime",
    "reason",
    "created_by",
    "ttl_hours",
    "expires_at",
    "budgets",
    "phase_boost",
    "phase_defer",
    "intake",
)


class Steward:
    def __init__(self, context: ActionContext) -> None:
        if context.seen.steward is None:
            raise Refusal("its steward's files cannot be seen")
        self.files = context.seen.steward
        self._now = context.host.now
        self._get = context.host.get
        self._settings = context.target.steward
        login = context.host.owner(context.home).login
        self.program = Program.find(self._settings, self.files.folder, login)

    def sense(self) -> Debt:
        if self._settings.url:
            try:
                return fetch_debt(self._settings, self._get)
            except web.Unreachable:  # a mop runs only with the server down, and then the program opens the store
                if not self.program:
                    raise
        if self.program:
            return self.program.sense()
        raise Refusal("there is no way to sense its debt: set steward.url in the settings, or pass --debt FILE")

    def stored(self) -> StewardFiles:
        return StewardReader().read(Look(self._now()), self.files.folder)

    def store(self, adjustment: Adjustment) -> Adjustment:
        now = self._now()
        adjustment = replace(
            adjustment, applied_at=iso_offset(now), expires_at=iso_offset(now + adjustment.ttl_hours * HOUR)
        )
        fields = msgspec.to_builtins(adjustment)
        audit = {"event": "apply", "group_id": GROUP, **{name: fields[name] for name in _AUDITED}, "store": "file"}
        self._change(json.dumps(fields, indent=2, sort_keys=True).encode() + b"\n", audit)
        return adjustment

    def clear(self) -> None:
        self._change(None, {"event": "clear", "group_id": GROUP, "created_by": "engram-console", "existed": True})

    def _change(self, data: bytes | None, audit: Document) -> None:
        """The adjustment and its audit line: both or neither."""
        folder = self.files.folder
        now = self._now()
        path = f"{folder}/{ADJUSTMENT_FILE}"
        before = writing.copy_of(folder, ADJUSTMENT_FILE)
        with writing.explained(f"make {folder}"):
            os.makedirs(folder, exist_ok=True)
        with writing.undone_on_refusal(path, before):
            if data is None:
                writing.remove(path)
            else:
                writing.write(path, data, now)
            writing.append(f"{folder}/{AUDIT_FILE}", json.dumps(audit | {"ts": iso_offset(now)}).encode() + b"\n")


def _describe(result: PassResult) -> list[str]:
    debt = result.debt
    adjustment = result.adjustment
    lines = [
        f"Debt: {debt.deferred_evidence:,} deferred, {debt.cue_only_episodes:,} cue-only, {debt.open_work:,} open."
    ]
    if adjustment.budgets:
        lines.append(
            "Budgets: " + ", ".join(f"{safe_line(name)} {value}" for name, value in adjustment.budgets.items()) + "."
        )
    phases = {"Boosts": adjustment.phase_boost, "Defers": adjustment.phase_defer}
    return lines + [safe_line(f"{verb} {', '.join(names)}.") for verb, names in phases.items() if names]


def _is_too_soon(steward: Steward, request: StewardPass, now: float) -> bool:
    """Raises Refusal if it is, unless the pass is forced or a dry run."""
    last = max(request.last_pass or 0, steward.files.applied or 0)
    if now - last >= PASS_INTERVAL:
        return False
    if request.force or request.dry_run:
        return True
    raise Refusal(f"the last pass was {span(now - last)} ago; wait until 4h have passed, or use --force")


def run_pass(context: ActionContext, request: StewardPass) -> Outcome:
    steward = Steward(context)
    too_soon = _is_too_soon(steward, request, context.host.now())
    if (request.mop or request.continuity) and not steward.program:
        raise Refusal("a mop or a continuity check needs the real engram program, and none was found")

    context.progress(PassStep.SENSING.share)
    debt = request.debt or steward.sense()

    context.progress(PassStep.ADJUSTING.share)
    if steward.program:
        answer = steward.program.run_pass(debt, dry_run=request.dry_run, mop=request.mop)
    else:
        answer = PassAnswer(propose(debt))
    result = PassResult(answer.adjustment, debt, by_program=bool(steward.program), too_soon=too_soon)
    regime = safe_line(answer.adjustment.regime)
    if regime == Regime.HEALTHY:
        return _nothing_to_adjust(context, result)
    if request.dry_run:
        message = f"{regime}: would be applied for {answer.adjustment.ttl_hours:g}h"
        return Outcome(message, details=tuple(_describe(result)), steward=result)
    result = replace(result, adjustment=_applied(steward, answer), applied=True, mopped=answer.mopped)

    context.progress(PassStep.VERIFYING.share)
    return _verified_outcome(steward, request, result, answer.said)


def _nothing_to_adjust(context: ActionContext, result: PassResult) -> Outcome:
    details = _describe(result)
    before = context.status.steward
    if before and before.active:
        details.append(f"The earlier {before.active.regime} adjustment stays until it expires or is cleared.")
    return Outcome("healthy: no adjustment is needed", details=tuple(details), steward=result)


def _applied(steward: Steward, answer: PassAnswer) -> Adjustment:
    """The real program applies its adjustment as part of the pass. Without it, we store ours."""
    if not steward.program:
        return steward.store(answer.adjustment)
    if not answer.applied:
        raise Refusal(f"engram did not apply the adjustment: {answer.said or 'it gave no reason'}")
    return answer.adjustment


def _verified_outcome(steward: Steward, request: StewardPass, result: PassResult, said: str) -> Outcome:
    result, checks = _verify(steward, request, result)
    details = (*_describe(result), *checks)
    message = f"{safe_line(result.adjustment.regime)} applied for {result.adjustment.ttl_hours:g}h"
    if request.mop and result.mopped is None:
        message += f", but the mop did not run: {said or 'engram gave no reason'}"
        return Outcome(message, Result.REFUSED, details, steward=result)
    if result.regressed:
        message += ", and things got worse; `steward clear` takes it back"
        return Outcome(message, Result.REFUSED, details, steward=result)
    return Outcome(message, details=details, steward=result)


def _verify(steward: Steward, request: StewardPass, result: PassResult) -> tuple[PassResult, list[str]]:
    lines = [] if result.mopped is None else [f"The mop removed {count(result.mopped, 'row')}."]
    stored = steward.stored().stored
    if not stored or stored.regime != result.adjustment.regime:
        lines.append(f"The adjustment is not in {steward.files.folder}; check steward.dir in the settings.")
    try:
        if request.sensed or request.debt is None:
            after = steward.sense()
            worse = after.deferred_evidence > 1.1 * result.debt.deferred_evidence + 50
            result = replace(result, debt_after=after, regressed=worse)
            lines.append(f"Read again: {after.deferred_evidence:,} deferred.")
        if request.continuity and steward.program:
            passed, why = steward.program.continuity()
            result = replace(result, continuity=passed, regressed=result.regressed or passed is False)
            if passed is None:
                lines.append(f"Continuity was not checked: {why}.")
            else:
                lines.append("Continuity passed." if passed else "Continuity failed.")
    except Refusal as error:
        lines.append(f"Not verified: {error}.")
    return result, lines


def apply(context: ActionContext, request: StewardApply) -> Outcome:
    steward = Steward(context)
    adjustment, warnings = vetted(request.adjustment)
    if steward.program:
        steward.program.apply(adjustment)
    else:
        steward.store(adjustment)
    return Outcome(f"{adjustment.regime} applied for {adjustment.ttl_hours:g}h", details=tuple(warnings))


def clear(context: ActionContext, _: StewardClear) -> Outcome:
    steward = Steward(context)
    if steward.files.stored is None:
        return Outcome("there was no adjustment of ours to clear")
    (steward.program or steward).clear()
    if steward.stored().stored:  # `cleared: true` only says that a file existed
        raise Refusal("engram left the adjustment in place")
    return Outcome("adjustment cleared")
