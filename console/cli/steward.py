"""`steward`: passes of the Loop Steward, and its adjustment."""

import sys
from collections.abc import Callable
from typing import TypeVar

import click
import msgspec

from console.cli.common import Scope, act, agent_options, all_option, json_option
from console.fleet.operating.operator import Operator
from console.host.files import SMALL_FILE, as_dict, json_object, read, saved_text
from console.model.action import Outcome, PassResult, StewardApply, StewardClear, StewardPass, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.steward import Adjustment
from console.sources.steward import parse_debt
from console.views.document import Document, dumps, steward_document

T = TypeVar("T")


def _load(path: str, parse: Callable[[bytes], T]) -> T:
    if path == "-":
        try:
            return parse(sys.stdin.buffer.read(SMALL_FILE))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"standard input is {error}") from None
    found = read(path, parse)
    if found.value is None:
        raise Refusal(f"{path}: {found.why}")
    return found.value


def _adjustment(data: bytes) -> Adjustment:
    document = json_object(saved_text(data))
    return msgspec.convert(as_dict(document.get("adjustment")) or document, Adjustment)


def _pass_document(agent: AgentStatus, request: StewardPass, result: PassResult) -> Document:
    return {
        "name": agent.name,
        "regime": result.adjustment.regime,
        "applied": result.applied,
        "dry_run": request.dry_run,
        "adjustment": msgspec.to_builtins(result.adjustment),
        "debt_before": msgspec.structs.asdict(result.debt),
        "debt_after": msgspec.structs.asdict(result.debt_after) if result.debt_after else None,
        "mop": {"ran": result.mopped is not None, "removed": result.mopped} if request.mop else None,
        "continuity": result.continuity,
        "through": "engram" if result.by_program else "engram-console",
    }


def _described(found: Document, trouble: str) -> Outcome:
    message = "no adjustment is active"
    if found["active"]:
        message = f"{found['active']} until {found['expires_at'] or 'it is cleared'}"
    details = [f"sensed: {found['sensed'] or 'nothing'}", f"last pass: {found['last_pass'] or 'none known'}"]
    if trouble:
        details.append(trouble)
    return Outcome(message, details=tuple(details))


@click.group()
def steward() -> None:
    """Run a steward pass, or manage its adjustment."""


@steward.command()
@click.option("--dry-run", is_flag=True, help="Show the proposal and store nothing.")
@click.option("--mop", is_flag=True, help="Also mop. This deletes low-value memories, and cannot be undone.")
@click.option("--continuity", is_flag=True, help="Also check recall afterwards. This writes a probe into memory.")
@click.option("--debt", metavar="FILE", help="Read the debt report from this file, or - for standard input.")
@click.option("--force", is_flag=True, help="Run although the last pass was under 4 hours ago.")
@json_option
@all_option
@agent_options
def once(
    scope: Scope, dry_run: bool, mop: bool, continuity: bool, debt: str | None, force: bool, as_json: bool
) -> None:
    """Sense the debt, pick a regime, apply its adjustment and verify."""
    given = _load(debt, parse_debt) if debt is not None else None
    request = StewardPass(
        given, dry_run=dry_run, mop=mop and not dry_run, continuity=continuity and not dry_run, force=force
    )

    def deed(operator: Operator, agent: AgentStatus) -> Outcome:
        outcome = operator.steward_pass(agent, request)
        if as_json and outcome.steward:
            click.echo(dumps(_pass_document(agent, request, outcome.steward)))
        return outcome

    act(scope, deed, quiet=as_json)


@steward.command()
@json_option
@all_option
@agent_options
def status(scope: Scope, as_json: bool) -> None:
    """Show the active regime, the sensed one and the last pass."""

    def look(operator: Operator, agent: AgentStatus) -> Outcome:
        found = steward_document(agent)
        if found is None or agent.seen.steward is None:
            return refused(operator.obstacle(agent, Action.STEWARD, dangerous=False) or agent.verdict.summary)
        if as_json:
            click.echo(dumps({"name": agent.name, **found, "trouble": agent.seen.steward.trouble or None}))
        return _described(found, agent.seen.steward.trouble)

    act(scope, look, quiet=as_json)


@steward.command()
@click.argument("file")
@all_option
@agent_options
def apply(scope: Scope, file: str) -> None:
    """Store the adjustment in FILE (- for standard input), such as the output of `once --dry-run --json`."""
    request = StewardApply(_load(file, _adjustment))
    act(scope, lambda operator, agent: operator.perform(agent, request))


@steward.command()
@all_option
@agent_options
def clear(scope: Scope) -> None:
    """Remove the active adjustment. This does not undo a mop."""
    act(scope, lambda operator, agent: operator.perform(agent, StewardClear()))
