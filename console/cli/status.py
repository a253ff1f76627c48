"""`status`: one look."""

import sys

import click

from console.cli.common import Scope, agent_options, fleet_in, json_option, nobody_found
from console.model.status import AgentStatus
from console.model.verdict import State
from console.views.document import dumps, sessions_document, status_document
from console.views.quota import accounts_document


def exit_code(statuses: list[AgentStatus]) -> int:
    if any(status.verdict.state.needs_person for status in statuses):
        return 1
    return 3 if not statuses or any(status.verdict.state is State.UNKNOWN for status in statuses) else 0


@click.command()
@json_option
@click.option("--line", "as_line", is_flag=True, help="Print one short line, for a tmux status bar.")
@agent_options
def status(scope: Scope, as_json: bool, as_line: bool) -> None:
    """Take one look at every agent.

    Exits 0 if nobody needs you, 1 if somebody does, 3 if no agent was found or one cannot be seen.
    """
    if as_json and as_line:
        raise click.UsageError("choose one of --json and --line")
    with fleet_in(scope) as fleet:
        if fleet.settings.forum and not as_line and not fleet.forum.heard.wait(7):
            click.echo("engram-console: the forum is slow to answer, and is not shown", err=True)
        if not as_line:
            fleet.pasts.refresh([each for each in fleet.statuses() if each.verdict.state.needs_person])
        statuses, sessions, now = fleet.statuses(), fleet.sessions(), fleet.now()
        if as_json:
            from console.fleet.coverage import read_coverage

            coverage = read_coverage(fleet)
            alerts = {status.key: coverage.alert_of(status, now) for status in statuses}
            click.echo(
                dumps(
                    status_document(statuses, now, alerts)
                    | {"sessions": sessions_document(sessions)}
                    | {"quotas": accounts_document(statuses, now), "notices": fleet.notices}
                )
            )
        elif as_line:
            from console.views.fleet import status_line

            click.echo(status_line(statuses))
        elif statuses or sessions:
            from console.cli.printing import print_fleet, print_sessions

            if statuses:
                print_fleet(statuses, sessions, now)
            else:
                print_sessions(sessions)
        if not statuses and not as_line:
            click.echo(f"engram-console: {nobody_found(fleet)}", err=True)
        unmatched = fleet.unmatched
    sys.exit(exit_code(statuses) or (3 if unmatched else 0))
