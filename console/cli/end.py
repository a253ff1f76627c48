"""`end`: a clean end to a loop, and its undo."""

import click
from msgspec.structs import replace

from console.cli.common import Scope, agent_options, all_option, yes_option
from console.cli.several import act_on_several
from console.fleet.operator import Operator
from console.model.action import Outcome
from console.model.report import Report
from console.model.terminal import Plan


@click.command()
@yes_option
@click.option("--undo", is_flag=True, help="Put back the marker of the loop last ended.")
@all_option
@agent_options
def end(scope: Scope, yes: bool, undo: bool) -> None:
    """End a loop cleanly. No process is ever stopped."""

    def deed(operator: Operator, agent: Report, agreed: Plan | None) -> Outcome:
        if undo:
            return operator.undo(agent)
        outcome = operator.end(agent, agreed or (None if yes else Plan()))
        after = operator.fleet.report(agent.key)
        if outcome.done and after:
            return replace(outcome, message=f"{outcome.message}; it is now {after.verdict.state}")
        return outcome

    act_on_several(scope, Operator.plan_end, deed, "" if yes or undo else "End the loop of")
