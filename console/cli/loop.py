"""`loop`: the agent's own side. These work on one home, and read neither the settings nor the journal."""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from console.cli.common import DURATION, coming_time, json_option, outer_scope, refuse_if_read_only
from console.cli.hook import answer_hook, own_home
from console.host.files import Look
from console.host.processes import Processes
from console.judge.findings import cadence as pace
from console.loop import marker as steps
from console.loop.caller import calling_session
from console.loop.owning import note_entry
from console.model.base import Refusal
from console.model.engram import MARKER_FILE


def _given_home(given: str | None) -> str | None:
    """--home may also stand before `loop`. An agent's name would need the settings, and could be another agent's."""
    outer = outer_scope()
    if outer.names or len({*outer.homes, *filter(None, [given])}) > 1:
        raise click.UsageError("`loop` works on the agent's own home; give one --home at most, and no --agent")
    return given or next(iter(outer.homes), None)


def _own_home(given: str | None) -> str:
    return own_home(_given_home(given))


_home_option = click.option("--home", metavar="PATH", help="The loop's home; by default $ENGRAM_HOME, or ~/.engram.")


def in_home(command: Callable[..., None]) -> Callable[..., None]:
    @_home_option
    @functools.wraps(command)
    def located(home: str | None, **rest: Any) -> None:
        command(_own_home(home), **rest)

    return located


@click.group()
def loop() -> None:
    """Run a loop from the inside, with or without ENGRAM."""


@loop.command()
@click.option("--topic", required=True, help="What the loop is for.")
@click.option("--instructions", default="", help="What to do on each wake.")
@click.option("--kind", default="work", show_default=True, help="A label.")
@click.option("--cadence", type=DURATION, help="The time between wakes; by default the configured one, or 15m.")
@click.option("--until", metavar="TIME", help="When the loop ends: 2h, 18:30, or an ISO 8601 time.")
@in_home
def start(home: str, topic: str, instructions: str, kind: str, cadence: float | None, until: str | None) -> None:
    """Declare a loop, before its first wake is armed."""
    refuse_if_read_only()
    end_at = coming_time(until) if until else None
    if cadence is not None and cadence < 1:
        raise click.UsageError("--cadence must be a second or more")
    if end_at and end_at <= time.time():
        raise click.UsageError("--until must be in the future")
    fields = {"kind": kind, "topic": topic, "instructions": instructions}
    caller = calling_session(Processes())
    steps.start(home, time.time(), fields, int(cadence or 0), end_at, caller.transcript if caller else "")
    click.echo(f"loop declared in {home}/{MARKER_FILE}")


@loop.command()
@json_option
@in_home
def enter(home: str, as_json: bool) -> None:
    """Run first on each wake. Prints `stop REASON`, `defer N` or `proceed`."""
    entry = steps.enter(home, time.time(), tidy=not outer_scope().read_only)
    if entry.decision != "stop" and not outer_scope().read_only:
        note_entry(home, time.time())
    detail = {"stop": entry.reason, "defer": entry.defer_seconds}.get(entry.decision, "")
    click.echo(json.dumps(entry._asdict()) if as_json else f"{entry.decision} {detail}".strip())
    if entry.dormant and not as_json:
        click.echo("The marker is older than twice the cadence: do not trust its state.", err=True)


@loop.command()
@json_option
@_home_option
def gate(home: str | None, as_json: bool) -> None:
    """Ask the presence gate. Prints `proceed` or `defer N`, and always exits 0."""
    try:
        found = steps.ask_gate(_own_home(home), time.time())
        seconds = found.defer_seconds
        reason = found.reason
    except Exception:  # it fails open
        seconds = 0
        reason = "gate-error"
    answer = {"decision": "defer" if seconds else "proceed", "defer_seconds": seconds, "reason": reason}
    click.echo(json.dumps(answer) if as_json else f"defer {seconds}" if seconds else "proceed")


# A value may begin with a dash, as a list in Markdown does, and any h in it would then be taken for -h.
@loop.command("set", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.option("--string", is_flag=True, help="VALUE is plain text, not JSON.")
@click.option("--marker", metavar="PATH", help="The marker file, if it is not the home's.")
@click.argument("key")
@click.argument("value")
@in_home
def set_key(home: str, string: bool, marker: str | None, key: str, value: str) -> None:
    """Change one key of the marker."""
    refuse_if_read_only()
    try:
        parsed = value if string else json.loads(value)
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        raise Refusal("the value is not JSON; for plain text, use --string") from None
    steps.set_key(os.path.abspath(marker) if marker else f"{home}/{MARKER_FILE}", key, parsed, time.time())


@loop.command()
@click.argument("text", required=False)
@click.option("--for", "length", type=DURATION, help="When the result is expected back.")
@click.option("--clear", is_flag=True, help="The result has come.")
@in_home
def wait(home: str, text: str | None, length: float | None, clear: bool) -> None:
    """Declare what the loop is waiting on, or clear that."""
    refuse_if_read_only()
    if (text or length) if clear else not (text and text.strip() and length and length > 0):
        raise click.UsageError("give TEXT and --for, or only --clear")
    steps.wait(home, text, time.time() + (length or 0), time.time())


@loop.command()
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)  # it never asks, unlike `end`
@in_home
def end(home: str) -> None:
    """End this home's own loop, by removing its marker. The settings are not read."""
    refuse_if_read_only()
    if steps.end(home):
        click.echo(f"loop ended: {home}/{MARKER_FILE} is removed. Arm no further wake.")
    else:
        click.echo(f"no loop is declared in {home}, so there was nothing to end")


@loop.command()
@_home_option
def prompt(home: str | None) -> None:
    """Print the wake prompt: the text on stdin, or our stub, marked as a wake."""
    click.echo(steps.wake_prompt("" if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig", "replace")))


@loop.command()
@click.option("--fairy", is_flag=True, help="A fairy is running, whatever the transcript shows.")
@click.option("--signal", type=DURATION, help="Adapt: how often the watched thing changes.")
@click.option("--quiet-ticks", type=click.IntRange(0), help="Adapt: ticks in a row that found no change.")
@click.option(
    "--miss-cost", type=click.FloatRange(0), help="Adapt: a cache miss's cost over a wasted wake's.  [default: 4]"
)
@click.option(
    "--back-off-after", type=click.IntRange(1), default=3, show_default=True, help="Quiet ticks for each doubling."
)
@click.option(
    "--snap-down-from", default=2.0, show_default=True, help="The miss cost from which the dead zone snaps down."
)
@click.option("--snap-up-to", type=DURATION, default="20m", show_default=True, help="Where it snaps up to.")
@json_option
@in_home
def cadence(
    home: str,
    fairy: bool,
    signal: float | None,
    quiet_ticks: int | None,
    miss_cost: float | None,
    as_json: bool,
    **open_numbers: Any,
) -> None:
    """Print the next interval in seconds, and the reason for it."""
    if (signal, quiet_ticks, miss_cost) != (None, None, None):
        interval = pace.adapted(signal, quiet_ticks or 0, 4 if miss_cost is None else miss_cost, **open_numbers)
    else:
        from console.host.host import this_host
        from console.model.settings import Target
        from console.probe.reader import HomeReader
        from console.sources.engram.home import read_config, read_marker

        tasks = HomeReader(Target(home), this_host()).status("").tasks if os.path.isdir(f"{home}/sessions") else ()
        marker = read_marker(look := Look(time.time()), home, read_config(look, home))
        interval = pace.held(marker.cadence, fairy_running=fairy or any(task.kind == "fairy" for task in tasks))
    click.echo(json.dumps(interval._asdict()) if as_json else f"{interval.seconds} {interval.reason}")


@loop.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.option("--install", is_flag=True, help="Add the hooks, their allow rule and the quota tap to Claude Code.")
@click.option("--uninstall", is_flag=True, help="Take all of that out again.")
@click.option("--print-settings", is_flag=True, help="Print the hooks and their allow rule, to merge by hand.")
@_home_option
def hook(home: str | None, install: bool, uninstall: bool, print_settings: bool) -> None:
    """Answer a Claude Code hook, from its JSON on stdin. A fault of ours exits 0, and blocks no agent."""
    if uninstall and (install or print_settings):
        raise click.UsageError("--uninstall goes with neither --install nor --print-settings")
    if install or uninstall or print_settings:
        _set_up_hook(_given_home(home), install=install, uninstall=uninstall)
        return
    unknown = "".join(f"there is no option {word}; " for word in click.get_current_context().args[:1])
    if os.isatty(0):  # the client gives a hook a pipe
        raise click.UsageError(f"{unknown}Claude Code runs this, with JSON on stdin. To set that up, give --install")
    try:
        refuse_if_read_only()
        sys.exit(answer_hook(lambda: _own_home(home), home_is_named=bool(_given_home(home))))
    except Exception as error:
        click.echo(f"engram-console: the hook did nothing: {unknown}{error}", err=True)


def _set_up_hook(home: str | None, *, install: bool, uninstall: bool) -> None:
    from console.setup import hook_settings, hooks
    from console.setup.program import this_program

    home = home and os.path.abspath(os.path.expanduser(home))
    if not (install or uninstall):
        click.echo(json.dumps(hook_settings.with_hooks({}, this_program(), home), indent=2))
        return
    refuse_if_read_only()
    if extra := click.get_current_context().args:
        raise click.UsageError(f"--{'install' if install else 'uninstall'} takes only --home, not {extra[0]}")
    if install:
        done = hooks.install(home)
        click.echo(f"{'installed' if done.changed else 'already installed'} in {done.path}")
    else:
        done = hooks.uninstall()
        click.echo(f"{'removed from' if done.changed else 'nothing of ours is in'} {done.path}")
    for warning in done.warnings:
        click.echo(f"engram-console: {warning}", err=True)
