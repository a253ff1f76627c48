"""`status`: one look."""

import sys
from typing import TYPE_CHECKING

import click

from console.cli.common import Scope, agent_options, fleet_in, json_option, nobody_found
from console.model.activity import OtherSession
from console.model.status import AgentStatus
from console.model.verdict import State
from console.views.document import dumps, sessions_document, status_document
from console.views.quota import accounts_document

if TYPE_CHECKING:
    from console.fleet.fleet import Fleet

_FORUM_WAIT = 7  # seconds


def exit_code(statuses: list[AgentStatus]) -> int:
    if any(status.verdict.state.needs_person for status in statuses):
        return 1
    if not statuses or any(status.verdict.state is State.UNKNOWN for status in statuses):
        return 3
    return 0


def _read_forum_and_pasts(fleet: "Fleet") -> None:
    if fleet.settings.forum and not fleet.forum.heard.wait(_FORUM_WAIT):
        click.echo("engram-console: the forum is slow to answer, and is not shown", err=True)
    fleet.pasts.refresh([status for status in fleet.statuses() if status.verdict.state.needs_person])


def _print_json(fleet: "Fleet", statuses: list[AgentStatus]) -> None:
    from console.fleet.coverage import read_coverage

    now = fleet.now()
    sessions = fleet.sessions()
    coverage = read_coverage(fleet)
    alerts = {status.key: coverage.alert_of(status, now) for status in statuses}
    document = status_document(statuses, now, alerts)
    document["sessions"] = sessions_document(sessions)
    document["quotas"] = accounts_document(statuses, now)
    document["notices"] = fleet.notices
    click.echo(dumps(document))


def _print_line(statuses: list[AgentStatus]) -> None:
    from console.views.fleet import status_line

    click.echo(status_line(statuses))


def _print_table(statuses: list[AgentStatus], sessions: list[OtherSession], now: float) -> None:
    from console.cli.printing import print_fleet, print_sessions

    if statuses:
        print_fleet(statuses, sessions, now)
    else:
        print_sessions(sessions)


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
        if not as_line:
            _read_forum_and_pasts(fleet)
        statuses = fleet.statuses()
        if as_json:
            _print_json(fleet, statuses)
        elif as_line:
            _print_line(statuses)
        else:
            _print_table(statuses, fleet.sessions(), fleet.now())
        if not statuses and not as_line:
            click.echo(f"engram-console: {nobody_found(fleet)}", err=True)
        code = exit_code(statuses)
        if code == 0 and fleet.unmatched:
            code = 3
    sys.exit(code)
