"""`watch`: alerts, with no screen and no person."""

import os
import shlex
import signal
import sys
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from console.cli import collector
from console.cli.common import DURATION, Scope, agent_options, fleet_in, nobody_found, settings
from console.model.base import Refusal
from console.model.settings import AlertSettings

if TYPE_CHECKING:
    from console.fleet.fleet import Fleet


def _test(alerts: AlertSettings) -> None:
    from console.alerts.trial import try_channels

    trial = try_channels(alerts)
    for name in trial.passed:
        click.echo(f"{name}: sent")
    for name, why in trial.failures.items():
        click.echo(f"{name}: failed: {why}", err=True)
    if trial.not_recorded:
        click.echo(f"engram-console: this test was not recorded: {trial.not_recorded}", err=True)
    sys.exit(1 if trial.failures else 0)


def _check_metrics_folder(path: str) -> None:
    """A folder that hangs must not keep the watcher from starting; the watcher says so when its write hangs."""
    from console.host.background import run_once

    folder = os.path.dirname(path)
    with suppress(TimeoutError):
        if not run_once("checking the metrics folder", lambda: os.access(folder, os.W_OK)).result(2):
            raise Refusal(f"--metrics-file: {folder} is not a folder that we may write in")


def _check_for_agents(fleet: "Fleet") -> None:
    """With discovery on, it waits for a first loop."""
    if fleet.settings.discover and not fleet.roster.is_narrowed:
        return
    if not fleet.roster.agents or (fleet.roster.names and fleet.ready.is_set() and not fleet.statuses()):
        raise Refusal(nobody_found(fleet))


def _stop_signals() -> list[int]:
    """A list that gains each signal which asks us to stop. A handler may not take a lock, so it is no Event."""
    received: list[int] = []
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda caught, _: received.append(caught))
    return received


@click.command()
@click.option("--exec", "command", metavar="CMD", help="Run this for each alert, with the alert as JSON on stdin.")
@click.option("--hold", type=DURATION, help="How long a trouble must last before it is alerted.")
@click.option("--metrics-file", metavar="PATH", help="Keep Prometheus metrics in this file.")
@click.option("--test", is_flag=True, help="Send one test alert through each channel, and exit.")
@agent_options
def watch(scope: Scope, command: str | None, hold: float | None, metrics_file: str | None, test: bool) -> None:
    """Watch with no screen, and alert when an agent needs a person."""
    from console.alerts.channels import channels
    from console.alerts.in_force import Flags
    from console.alerts.shutting_down import note_shutdown
    from console.alerts.watcher import Watcher
    from console.kinds.registry import every_kind

    try:
        words = tuple(shlex.split(command or ""))
    except ValueError as error:
        raise click.UsageError(f"--exec cannot be split into words: {error}") from None
    flags = Flags(words, hold, metrics_file and os.path.abspath(metrics_file), scope.homes)
    alerts = flags.over(settings().alerts)
    if test:
        _test(alerts)
    if flags.metrics_file:
        _check_metrics_folder(flags.metrics_file)
    channels(alerts)  # refuses a channel that could never work
    every_kind()  # loaded now, since an upgrade may change our files before the first loop of a kind comes
    collector.resume()
    stop_signals = _stop_signals()
    with fleet_in(scope, follow=True) as fleet:
        fleet.ready.wait(2)
        _check_for_agents(fleet)
        with closing(Watcher(fleet, flags)) as watcher:
            watcher.start()
            while not (stop_signals or fleet.ready.is_set()):  # a slow home holds up no other's alerts
                if fleet.ready.wait(1):
                    _check_for_agents(fleet)
            while not stop_signals:
                time.sleep(1)
            note_shutdown(fleet, stop_signals)
