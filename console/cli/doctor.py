"""`doctor`: what can be seen and done for each agent, and whether it can be left for the night."""

import sys
from typing import TYPE_CHECKING

import click

from console.cli.common import Scope, agent_options, coming_time, fleet_in, nobody_found
from console.config.settings import settings_path
from console.model.base import Refusal
from console.model.keys import key_warnings
from console.model.text import safe_line
from console.model.times import clock

if TYPE_CHECKING:
    from console.doctor.abilities import Checkup
    from console.doctor.readiness import Answer

_SIGNS = {True: "✓", False: "✗", None: "–"}


def _print_checkup(name: str, checkup: "Checkup") -> None:
    click.echo(f"\n{name}: {safe_line(checkup.where, 1000)}")
    for ok, words in checkup.checks:
        click.echo(f"  {_SIGNS[ok]} {safe_line(words, 1000)}")
    for remedy in checkup.remedies:
        click.echo(f"    {safe_line(remedy, 2000)}")


def _print_readiness(morning: str, answers: list["Answer"], ready: bool) -> None:
    click.echo(f"  Ready for the night, until {morning}: {'yes' if ready else 'no'}")
    for answer in answers:
        click.echo(f"    {_SIGNS[answer.ok]} {safe_line(answer.words, 1000)}")
        if answer.fix:
            click.echo(f"      fix: {safe_line(answer.fix, 1000)}")


@click.command()
@click.option("--until", default="08:00", metavar="TIME", help="When you are back: 08:00, 10h, or an ISO 8601 time.")
@click.option("--strict", is_flag=True, help="Also exit 1 if an agent is not ready for the night.")
@agent_options
def doctor(scope: Scope, until: str, strict: bool) -> None:
    """Say what can be seen and done for each agent, and whether you can go to bed.

    Exits 1 if an agent cannot be seen or acted on, or if a setting is wrong.
    """
    from console.cli.screen import screen_trouble
    from console.doctor.abilities import examine
    from console.doctor.readiness import Readiness

    morning = coming_time(until)
    with fleet_in(scope) as fleet:
        click.echo(f"settings: {settings_path()}\njournal:  {fleet.journal.trouble or fleet.journal.path}")
        if wrong := screen_trouble(fleet.settings):
            click.echo(f"✗ the screen would not open: {wrong}")
        for warning in key_warnings(fleet.settings.keys):
            click.echo(f"– {warning}")
        if not fleet.statuses():
            raise Refusal(nobody_found(fleet))
        ailing, readiness, unready = bool(fleet.journal.trouble or wrong), Readiness(fleet, morning), []
        for status in fleet.statuses():
            checkup = examine(fleet, status)
            answers = readiness.answers(status, checkup.typing, checkup.resuming)
            ready = all(answer.ok is not False for answer in answers)
            ailing |= any(ok is False for ok, _ in checkup.checks)
            if not ready:
                unready.append(status.name)
            _print_checkup(status.name, checkup)
            _print_readiness(clock(morning, fleet.now()), answers, ready)
        click.echo(f"\nCan I go to bed? {'Not yet: see ' + ', '.join(unready) if unready else 'Yes'}.")
    sys.exit(int(ailing or (strict and bool(unready))))
