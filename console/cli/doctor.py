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
    from console.fleet.fleet import Fleet

_SIGNS = {True: "✓", False: "✗", None: "–"}


def _print_checkup(name: str, checkup: "Checkup") -> None:
    click.echo(f"\n{name}: {safe_line(checkup.where, 1000)}")
    for ok, words in checkup.checks:
        click.echo(f"  {_SIGNS[ok]} {safe_line(words, 1000)}")
    for remedy in checkup.remedies:
        click.echo(f"    {safe_line(remedy, 2000)}")


def _print_readiness(morning: str, answers: list["Answer"], ready: bool) -> None:
    click.echo(f"  Ready for the night, until {morning}: {'yes' if ready else 'no'}")
    _print_answers(answers)


def _print_answers(answers: list["Answer"]) -> None:
    for answer in answers:
        click.echo(f"    {_SIGNS[answer.ok]} {safe_line(answer.words, 1000)}")
        if answer.fix:
            click.echo(f"      fix: {safe_line(answer.fix, 1000)}")


def _check_host(fleet: "Fleet") -> list[str]:
    """Prints what is known of the host as a whole, and returns each reason to stay up."""
    from console.doctor.whole_host import answers_for_host

    answers = answers_for_host(fleet)
    if answers:
        click.echo("\nThis host:")
        _print_answers(answers)
    return [safe_line(answer.words, 1000) for answer in answers if answer.ok is False]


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
    from console.doctor.abilities import examine
    from console.doctor.readiness import Readiness

    morning = coming_time(until)
    with fleet_in(scope) as fleet:
        if scope.names and not fleet.statuses():
            raise Refusal(nobody_found(fleet))
        failed = not _check_setup(fleet)
        readiness = Readiness(fleet, morning)
        unready = []
        for status in fleet.statuses():
            checkup = examine(fleet, status)
            answers = readiness.answers(status, checkup.typing, checkup.resuming)
            ready = all(answer.ok is not False for answer in answers)
            failed |= any(check.ok is False for check in checkup.checks)
            if not ready:
                unready.append(status.name)
            _print_checkup(status.name, checkup)
            _print_readiness(clock(morning, fleet.now()), answers, ready)
        reasons = [f"see {', '.join(unready)}"] if unready else []
        reasons += _check_host(fleet)
        answer = f"Not yet: {'; '.join(reasons)}" if reasons else "Yes"
        click.echo(f"\nCan I go to bed? {answer}.")
        if not fleet.statuses():
            raise Refusal(nobody_found(fleet))
    if strict and reasons:
        failed = True
    sys.exit(1 if failed else 0)
