"""`setup`: from a fresh install to a watched night, and back."""

import os
import shlex
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import click

from console.cli.common import outer_scope, refuse_if_read_only, settings, yes_option
from console.config.settings import journal_path, read_document, settings_path
from console.model.base import Refusal
from console.model.settings import Settings
from console.model.text import safe_line

if TYPE_CHECKING:
    from console.setup.steps import Step
    from console.setup.wishes import Wishes

_USUAL_TRIES = 3


class _Tries(click.IntRange):
    name = "number of tries"


@click.command()
@click.option("--notify", multiple=True, metavar="URL", help="Send alerts to this address, such as ntfy://TOPIC.")
@click.option("--exec", "command", metavar="CMD", help="Run this for each alert, with the alert as JSON on stdin.")
@click.option("--auto-revive", type=_Tries(0), metavar="N", help="Mend each loop alone, up to N times a day.")
@click.option("--undo", is_flag=True, help="Take out the watcher and the hooks. The journal and the settings stay.")
@yes_option
def setup(notify: tuple[str, ...], command: str | None, auto_revive: int | None, undo: bool, yes: bool) -> None:
    """Install the hooks, an alert channel and the watcher for the night.

    At a terminal, it asks for whatever the options leave out. It shows its plan first, and can be run again.
    """
    refuse_if_read_only()
    if outer_scope().homes or outer_scope().names:
        raise click.UsageError("setup is for every loop of this user, so it takes no --home or --agent")
    may_ask = not yes and sys.stdin.isatty()
    if undo and (notify or command is not None or auto_revive is not None):
        raise click.UsageError("--undo takes only --yes")
    if undo:
        _undo(may_ask=may_ask)
    else:
        _set_up(_wishes_in(notify, command, auto_revive), may_ask=may_ask, yes=yes)


def _wishes_in(notify: tuple[str, ...], command: str | None, auto_revive: int | None) -> "Wishes":
    from console.setup.wishes import Wishes, checked_address, checked_command

    try:
        addresses = tuple(map(checked_address, notify))
    except Refusal as error:
        raise click.UsageError(f"--notify: {error}") from None
    try:
        words = () if command is None else checked_command(shlex.split(command))
    except (Refusal, ValueError) as error:
        raise click.UsageError(f"--exec: {error}") from None
    return Wishes(addresses, words, auto_revive)


def _set_up(wishes: "Wishes", *, may_ask: bool, yes: bool) -> None:
    from console.setup.steps import missing_programs, setting_up

    present = settings()
    if may_ask:
        wishes = _completed(wishes, present)
    steps = setting_up(wishes, present)
    _show_plan(steps)
    if not (yes or may_ask):
        raise Refusal("nothing was changed: there is no terminal to ask at, so give --yes to go ahead")
    if may_ask:
        _confirm()
    _take(steps, "engram-console setup")
    for remark in missing_programs():
        click.echo(f"– {remark}")
    if not _has_a_channel(wishes, present):
        click.echo("– No alert can reach you yet. To add a channel: engram-console setup --notify URL")
    click.echo("`engram-console setup --undo` takes this out again.\n")
    _ask_the_doctor()


def _has_a_channel(wishes: "Wishes", present: Settings) -> bool:
    alerts = wishes.alerts(present.alerts)
    return bool(alerts.notify or alerts.exec)


def _completed(wishes: "Wishes", present: Settings) -> "Wishes":
    """Asks only for what neither the options nor the settings say."""
    if not _has_a_channel(wishes, present):
        click.echo("Alerts can go to ntfy://TOPIC, a Slack or other webhook, or any Apprise address.")
        address = click.prompt("Address (Enter for none)", "", show_default=False, value_proc=_typed_address)
        wishes = wishes._replace(notify=(address,) if address else ())
    if wishes.auto_revive is None and "auto_revive" not in read_document(settings_path()):
        click.echo("The watcher can revive a loop that died by accident. It never answers a prompt.")
        tries = click.prompt("Tries a day for each loop (0 for none)", _USUAL_TRIES, type=_Tries(0))
        wishes = wishes._replace(auto_revive=tries)
    return wishes


def _typed_address(text: str) -> str:
    from console.setup.wishes import checked_address

    try:
        return checked_address(text) if text.strip() else ""
    except Refusal as error:
        raise click.UsageError(str(error)) from None  # click then asks again


def _show_plan(steps: list["Step"]) -> None:
    click.echo("The plan:")
    for number, step in enumerate(steps, 1):
        click.echo(f"  {number}. {safe_line(step.plan, 1000)}.")


def _confirm() -> None:
    if not click.confirm("Go ahead?", default=True):
        raise Refusal("nothing was changed")


def _take(steps: list["Step"], again: str) -> None:
    for number, step in enumerate(steps):
        try:
            done, *remarks = step.take()
        except Refusal as error:
            _stop_at(steps, number, str(error), f"{step.remedy}, and then run `{again}` again.")
        except KeyboardInterrupt:
            _stop_at(steps, number, "you interrupted it", f"To finish, run `{again}` again.")
        click.echo(f"✓ {safe_line(done, 1000)}")
        for remark in remarks:
            click.echo(f"  {safe_line(remark, 1000)}")


def _stop_at(steps: list["Step"], failed: int, why: str, next_step: str) -> NoReturn:
    lines = [f"✗ {steps[failed].plan}: {why}."]
    lines += [f"Done: {step.plan}." for step in steps[:failed]] or ["Nothing was done before that."]
    lines += [f"Not done: {step.plan}." for step in steps[failed + 1 :]]
    for line in (*lines, next_step):
        click.echo(safe_line(line, 1000), err=True)
    sys.exit(1)


def _ask_the_doctor() -> None:
    """Its answer is news, and no failure of the set-up."""
    from console.cli.doctor import doctor

    with suppress(SystemExit, Refusal):  # it refuses after its answer, if there is no loop yet
        click.get_current_context().invoke(doctor)


def _undo(*, may_ask: bool) -> None:
    """It does not read the settings, so that a mistake in them cannot stand in its way."""
    from console.setup.steps import undoing
    from console.setup.watcher import running_watchers

    steps = undoing()
    if may_ask:
        _show_plan(steps)
        _confirm()
    _take(steps, "engram-console setup --undo")
    for pid in running_watchers():
        click.echo(f"– A watcher that setup did not start is still running, as pid {pid}.")
    click.echo("Your loops run on.")
    for what, path in (("The settings stay", settings_path()), ("The journal stays", journal_path())):
        if os.path.exists(path):
            click.echo(f"{what} in {path}, which you may delete.")
