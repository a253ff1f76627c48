"""`mode`: presence overrides, with `engram-mode`'s arguments and meaning."""

import click

from console.cli.common import DURATION, Scope, act, agent_options, all_option, json_option
from console.fleet.operating.operator import Operator
from console.model.action import Outcome, SetMode, refused
from console.model.engram import MODE_BUNDLES, Mode
from console.model.keys import Action
from console.model.status import AgentStatus
from console.views.document import dumps, presence_document

ttl_option = click.option("--ttl", type=DURATION, help="How long it lasts, such as 30m. Without this, for ever.")


@click.group()
def mode() -> None:
    """Set, clear or show a presence override."""


def _set(scope: Scope, request: SetMode) -> None:
    act(scope, lambda operator, agent: operator.perform(agent, request))


@mode.command()
@ttl_option
@all_option
@agent_options
def user(scope: Scope, ttl: float | None) -> None:
    """Say that a person is present, so that wakes defer."""
    _set(scope, SetMode(Mode.USER, ttl))


@mode.command()
@ttl_option
@all_option
@agent_options
def auto(scope: Scope, ttl: float | None) -> None:
    """Say that nobody is present, so that wakes proceed."""
    _set(scope, SetMode(Mode.AUTO, ttl))


@mode.command()
@all_option
@agent_options
def clear(scope: Scope) -> None:
    """Remove the override."""
    _set(scope, SetMode(None))


@mode.command()
@json_option
@all_option
@agent_options
def show(scope: Scope, as_json: bool) -> None:
    """Show the mode in force, and what the gate would answer."""

    def look(operator: Operator, agent: AgentStatus) -> Outcome:
        if (gate := presence_document(agent, operator.fleet.now())) is None:
            return refused(operator.obstacle(agent, Action.MODE, dangerous=False) or agent.verdict.summary)
        if as_json:
            click.echo(dumps({"name": agent.name, "bundle": MODE_BUNDLES[gate["mode"]]} | gate))
        override = gate["override"] and f"override until {gate['override']['expires_at'] or 'it is cleared'}"
        answer = f"defer {gate['defer_seconds']}" if gate["defer_seconds"] else "proceed"
        return Outcome(f"{gate['mode']} ({override or 'derived'}); the gate would answer: {answer}")

    act(scope, look, quiet=as_json)
