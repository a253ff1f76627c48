"""The commands that open the screen. This is the one place that loads Textual."""

import io
import os
import signal
import sys
from typing import Any

import click

from console.cli import collector
from console.cli.common import Scope, fleet_in, settings
from console.config.settings import nearest, settings_path
from console.fleet.fleet import Fleet
from console.model.base import Refusal
from console.model.settings import Settings
from console.views.extension import Extension


class _Terminal(io.FileIO):
    """Textual's writer dies when the terminal is closed, and the app then waits for it for ever."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            signal.raise_signal(signal.SIGHUP)
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            return super().write(data)


def _take_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("the console needs a terminal; for a script or a pipe, use engram-console status")
    terminal = io.TextIOWrapper(io.BufferedWriter(_Terminal(os.dup(1), "w")), "utf-8", "replace")
    sys.__stderr__ = terminal  # type: ignore[misc]  # Textual draws on this
    for number in (signal.SIGTERM, signal.SIGHUP):  # until the app takes over, unwind so that nothing is left behind
        signal.signal(number, lambda *_: sys.exit(0))


def screen_trouble(chosen: Settings) -> str:
    """What in the settings would keep the screen from opening. Empty if nothing would."""
    from widgets.app import THEMES

    if chosen.theme in THEMES:
        return ""
    return f"{settings_path()}: theme must be one of Textual's; {nearest(chosen.theme, THEMES)}"


def _show(fleet: Fleet, extension: Extension | None = None) -> str | None:
    os.environ.setdefault("TEXTUAL_FPS", "240")  # only how long a repaint may wait: nothing here animates
    from widgets.app import ConsoleApp
    from widgets.tasks import finish_writes

    if wrong := screen_trouble(fleet.settings):
        click.echo(f"engram-console: {wrong}", err=True)
        sys.exit(2)
    sys.setswitchinterval(0.001)  # a key must not wait behind a thread that is reading
    collector.resume()
    app = ConsoleApp(fleet, extension)
    wish = app.run()
    finish_writes()
    if app.return_code:
        sys.exit(app.return_code)
    return wish


def open_console(scope: Scope) -> None:
    _take_terminal()
    with fleet_in(scope, follow=True) as fleet:
        wish = _show(fleet)
    if wish == "demo":
        _take_terminal()
        _play(None, seed=0)
    if wish == "setup":
        from console.cli.setup import setup

        click.get_current_context().invoke(setup)


def _play(scenario: str | None, seed: int) -> None:
    from console.demo.show import Show

    mine = settings()
    with Show(scenario, seed, settings=Settings(theme=mine.theme, keys=mine.keys)) as show:
        show.run()
        _show(show.fleet, show.extension)


def _complete_scenario(_context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from console.demo.scenarios import SCENARIOS

    return [name for name in SCENARIOS if name.startswith(typed)]


@click.command()
@click.argument("scenario", required=False, shell_complete=_complete_scenario)
@click.option("--list", "listing", is_flag=True, help="List the scenarios.")
@click.option("--seed", default=0, help="The same seed plays the same show.")
def demo(scenario: str | None, listing: bool, seed: int) -> None:
    """Open the console on simulated agents. It touches no real home, and leaves nothing behind."""
    from console.demo.scenarios import SCENARIOS

    if listing:
        for name, each in SCENARIOS.items():
            click.echo(f"{name:<16}{each.about}")
    elif scenario is not None and scenario not in SCENARIOS:
        raise click.UsageError(f"there is no such scenario; {nearest(scenario, list(SCENARIOS))}")
    else:
        _take_terminal()
        _play(scenario, seed)
