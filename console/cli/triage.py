"""`triage`: why it died."""

import click
from msgspec.structs import replace

from console.cli.common import Scope, agent_options, fleet_in, json_option, one_agent
from console.fleet.operating.operator import Operator
from console.model.base import Problem, Status
from console.model.history import History
from console.views.document import dumps
from console.views.triage import markdown, sections
from console.views.triage_document import triage_document


@click.command()
@json_option
@click.option("--markdown", "as_markdown", is_flag=True, help="Print an incident report, with credentials masked.")
@agent_options
def triage(scope: Scope, as_json: bool, as_markdown: bool) -> None:
    """Explain an agent's state from its own files. Of several agents, takes the one in trouble if there is just one."""
    if as_json and as_markdown:
        raise click.UsageError("choose one of --json and --markdown")
    with fleet_in(scope) as fleet:
        troubled = [status for status in fleet.statuses() if status.verdict.state.troubled]
        status = troubled[0] if len(troubled) == 1 else one_agent(fleet, scope)[0]
        now = fleet.now()
        if not (as_json or as_markdown):
            from console.cli import printing

            printing.print_sections(printing.verdict_line(status, now), [])  # a long history takes seconds
        outcome = Operator(fleet).recall(status)
    if not outcome.done and not status.seen.blind:
        problem = Problem("Its history", Status.UNREADABLE, outcome.message)
        status = replace(status, seen=replace(status.seen, problems=(*status.seen.problems, problem)))
    history = outcome.history or History()
    if as_json:
        click.echo(dumps(triage_document(status, history)))
    elif as_markdown:
        click.echo(markdown(status, history, now), nl=False)
    else:
        printing.print_sections((), sections(status, history, now))
