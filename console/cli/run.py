"""`run`: repeat a command, as a loop that the console sees. It reads neither the settings nor the journal."""

import os
import sys
import time

import click

from console.cli import collector
from console.cli.common import DURATION, coming_time, outer_scope, refuse_if_read_only
from console.cli.hook import own_home
from console.config.settings import runs_folder
from console.host.files import reason
from console.loop.run import starting
from console.model.base import Refusal
from console.model.run import NO_PACE, RunPlan
from console.model.times import LAST_MOMENT

SHORTEST_WAIT = 0.1


def _check_usage(name: str | None, every: float, timeout: float | None, until: float | None) -> None:
    if outer_scope().homes or outer_scope().names:
        raise click.UsageError("`run` takes no --home and no --agent; name the run with --name")
    if name is not None and not starting.is_a_name(name):
        rule = f"1 to {starting.LONGEST_NAME} printable characters, with no / or #, and no . or - at the start"
        raise click.UsageError(f"--name takes {rule}")
    if every < 0:
        raise click.UsageError("--every cannot be negative")
    if timeout is not None and timeout <= 0:
        raise click.UsageError("--timeout must be longer than 0s")
    if until is not None and not time.time() < until < LAST_MOMENT:
        raise click.UsageError("--until must be in the future, and within this millennium")


def _present_folder() -> str:
    try:
        return os.getcwd()
    except OSError as error:
        raise Refusal(f"the present folder cannot be used: {reason(error)}") from None


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", help="What the console calls it; by default, after its folder and its program.")
@click.option("--every", type=DURATION, default=f"{NO_PACE}s", show_default=True, help="The wait after each round.")
@click.option("--until", metavar="TIME", help="Begin no round after this: 8h, 07:30, or an ISO 8601 time.")
@click.option("--rounds", type=click.IntRange(1, 10**9), metavar="N", help="Stop after this many rounds.")
@click.option("--timeout", type=DURATION, help="Stop a round that takes longer, and count it as failed.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
def run(
    name: str | None,
    every: float,
    until: str | None,
    rounds: int | None,
    timeout: float | None,
    command: tuple[str, ...],
) -> None:
    """Repeat a command, such as claude -p, as a loop that the console watches.

    No shell reads COMMAND. The wait doubles after each failed round, and lasts until the reset after a usage limit.
    """
    refuse_if_read_only()
    end_at = None if until is None else coming_time(until)
    _check_usage(name, every, timeout, end_at)
    plan = RunPlan(command, _present_folder(), max(every, SHORTEST_WAIT), timeout, end_at, rounds)
    collector.resume()
    sys.exit(starting.run(runs_folder(), name, plan, own_home(None)))
