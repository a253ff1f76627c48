"""`end`: a clean end to a loop, and its undo."""

from functools import partial

import click
from msgspec.structs import replace

from console.cli.common import Scope, agent_options, all_option, yes_option
from console.cli.several import act_on_several
from console.fleet.listing import is_dismissed
from console.fleet.operating.operator import Operator
from console.model.action import Outcome
from console.model.status import AgentStatus
from console.model.terminal import Plan


@click.command()
@yes_option
@click.option("--undo", is_flag=True, help="Put back the marker of the loop last ended.")
@click.option(
    "--job", "jobs", multiple=True, metavar="ID", help="A plain loop's cron job, or none, if its records do not say."
)
@all_option
@agent_options
def end(scope: Scope, yes: bool, undo: bool, jobs: tuple[str, ...]) -> None:
    """End a loop cleanly. Its client runs on, and so does any job that is not the loop's."""

    def deed(operator: Operator, agent: AgentStatus, agreed: Plan | None) -> Outcome:
        if undo:
            return operator.undo(agent)
        if agreed is None and not yes:  # the person agreed to a plan in which nothing is typed
            agreed = Plan()
        outcome = operator.end(agent, agreed, jobs)
        after = operator.fleet.status(agent.key)
        if outcome.done and after and not is_dismissed(after):
            return replace(outcome, message=f"{outcome.message}; it is now {after.verdict.state}")
        return outcome

    act_on_several(scope, partial(Operator.plan_end, jobs=jobs), deed, "" if yes or undo else "End the loop of")
