"""One action on several agents: one confirmation, and one result for each."""

import sys
from collections.abc import Callable

import click

from console.cli.common import Scope, fleet_in, one_agent
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.model.action import Outcome, refused
from console.model.base import Refusal
from console.model.status import AgentStatus
from console.model.terminal import Plan
from console.model.text import count, safe_line

Planner = Callable[[Operator, AgentStatus], Outcome]
Deed = Callable[[Operator, AgentStatus, Plan | None], Outcome]


def chosen_agents(fleet: Fleet, scope: Scope) -> list[AgentStatus]:
    """One agent, all of them with --all, or each that was named. A name that matches none stops the whole command."""
    names = {name.casefold() for name in scope.names}
    agents = one_agent(fleet, scope._replace(everyone=scope.everyone or len(names) > 1))
    if len(agents) < len(names):
        raise Refusal(f"only {', '.join(agent.name for agent in agents)} could be found, so nothing was done")
    return agents


def _tell(agent: AgentStatus, outcome: Outcome) -> None:
    click.echo(f"{agent.name}: {safe_line(outcome.message, 1000)}", err=not outcome.done)
    for detail in outcome.details:
        click.echo(f"  {safe_line(detail, 10_000)}")


def _confirm(plans: list[tuple[AgentStatus, Outcome]], question: str) -> Outcome | None:
    """Shows the plans, and asks once. Returns the refusal, unless the person said yes."""
    if not (plans and question):
        return None
    if not sys.stdin.isatty():
        return refused("there is no terminal to ask on; pass --yes")
    for agent, plan in plans:
        _tell(agent, plan)
    whom = plans[0][0].name if len(plans) == 1 else f"these {count(len(plans), 'agent')}"
    return None if click.confirm(f"{question} {whom}?") else refused("nothing was done")


def act_on_several(scope: Scope, planner: Planner, deed: Deed, question: str) -> None:
    """With no question, nobody is asked. Exits 1 unless it was done to every agent."""
    failed = False
    with fleet_in(scope) as fleet:
        operator = Operator(fleet)
        agents = chosen_agents(fleet, scope)
        plans = [(agent, planner(operator, agent) if question else Outcome("")) for agent in agents]
        declined = _confirm([(agent, planned) for agent, planned in plans if planned.done], question)
        for agent, planned in plans:
            outcome = planned
            if planned.done:
                outcome = declined or deed(operator, agent, planned.plan)
            _tell(agent, outcome)
            failed |= not outcome.done
    sys.exit(int(failed))
