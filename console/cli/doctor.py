"""`doctor`: what can be seen and done for each agent, and whether it can be left for the night."""

import sys
from typing import TYPE_CHECKING

import click

from console.cli.common import Scope, agent_options, coming_time, fleet_in, nobody_found
from console.config.settings import settings_path
from console.doctor.check import Check, failures
from console.model.base import Refusal
from console.model.keys import key_warnings
from console.model.text import safe_line
from console.model.times import clock

if TYPE_CHECKING:
    from console.doctor.readiness import Readiness
    from console.fleet.fleet import Fleet
    from console.model.status import AgentStatus

_SIGNS = {True: "✓", False: "✗", None: "–"}


def _print_checks(checks: list[Check], margin: str) -> None:
    for check in checks:
        click.echo(f"{margin}{_SIGNS[check.ok]} {safe_line(check.words, 1000)}")
        if check.fix:
            click.echo(f"{margin}  fix: {safe_line(check.fix, 1000)}")


def _check_agent(fleet: "Fleet", status: "AgentStatus", readiness: "Readiness") -> tuple[bool, bool]:
    """Prints what is known of it. Says whether it can be seen and acted on, and whether it is ready for the night."""
    from console.doctor.abilities import examine

    checkup = examine(fleet, status)
    click.echo(f"\n{status.name}: {safe_line(checkup.where, 1000)}")
    _print_checks(checkup.checks, "  ")
    for remedy in checkup.remedies:
        click.echo(f"    {safe_line(remedy, 2000)}")
    night = readiness.checks(status, checkup.typing, checkup.resuming)
    is_ready = not failures(night)
    click.echo(f"  Ready for the night, until {clock(readiness.morning, fleet.now())}: {'yes' if is_ready else 'no'}")
    _print_checks(night, "    ")
    return not failures(checkup.checks), is_ready


def _check_host(fleet: "Fleet") -> list[str]:
    """Prints what is known of the host as a whole, and returns each reason to stay up."""
    from console.doctor.whole_host import checks_for_host

    checks = checks_for_host(fleet)
    if checks:
        click.echo("\nThis host:")
        _print_checks(checks, "    ")
    return [safe_line(check.words, 1000) for check in failures(checks)]


def _check_setup(fleet: "Fleet") -> bool:
    """Prints what is known of the settings and the journal, and says whether both are sound."""
    from console.cli.screen import screen_trouble

    click.echo(f"settings: {settings_path()}\njournal:  {fleet.journal.trouble or fleet.journal.path}")
    trouble = screen_trouble(fleet.settings)
    if trouble:
        click.echo(f"✗ the screen would not open: {trouble}")
    for warning in key_warnings(fleet.settings.keys):
        click.echo(f"– {warning}")
    return not trouble and not fleet.journal.trouble


@click.command()
@click.option("--until", default="08:00", metavar="TIME", help="When you are back: 08:00, 10h, or an ISO 8601 time.")
@click.option("--strict", is_flag=True, help="Also exit 1 unless you can go to bed.")
@agent_options
def doctor(scope: Scope, until: str, strict: bool) -> None:
    """Say what can be seen and done for each agent, and whether you can go to bed.

    Exits 1 if an agent cannot be seen or acted on, or if a setting is wrong.
    """
    from console.doctor.readiness import Readiness

    morning = coming_time(until)
    with fleet_in(scope) as fleet:
        if scope.names and not fleet.statuses():
            raise Refusal(nobody_found(fleet))
        failed = not _check_setup(fleet)
        readiness = Readiness(fleet, morning)
        unready = []
        for status in fleet.statuses():
            is_reachable, is_ready = _check_agent(fleet, status, readiness)
            failed |= not is_reachable
            if not is_ready:
                unready.append(status.name)
        reasons = [f"see {', '.join(unready)}"] if unready else []
        reasons += _check_host(fleet)
        answer = f"Not yet: {'; '.join(reasons)}" if reasons else "Yes"
        click.echo(f"\nCan I go to bed? {answer}.")
        if not fleet.statuses():
            raise Refusal(nobody_found(fleet))
    if strict and reasons:
        failed = True
    sys.exit(1 if failed else 0)
