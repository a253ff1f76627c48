"""`end`: a clean end to a loop, and its undo."""

import click
from msgspec.structs import replace

from console.cli.common import Scope, act, agent_options, agreed, all_option, yes_option
from console.fleet.operator import Operator
from console.model.action import Outcome, PlanEnd
from console.model.report import Report


@click.command()
@yes_option
@click.option("--undo", is_flag=True, help="Put back the marker of the loop last ended.")
@all_option
@agent_options
def end(scope: Scope, yes: bool, undo: bool) -> None:
    """End a loop cleanly. No process is ever stopped."""

    def deed(operator: Operator, agent: Report) -> Outcome:
        if undo:
            return operator.undo(agent)
        if not yes and not (answer := agreed(agent, operator.perform(agent, PlanEnd()), "End the loop?")).done:
            return answer
        outcome, after = operator.end(agent), operator.fleet.report(agent.key)
        return (
            replace(outcome, message=f"{outcome.message}; it is now {after.verdict.state}")
            if outcome.done and after
            else outcome
        )

    act(scope, deed)
