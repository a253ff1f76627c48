"""`watch` and `probe`: the commands that run with no screen and no person."""

import gc
import json
import os
import shlex
import signal
import sys
import threading
import time
from contextlib import suppress

import click
from msgspec.structs import replace

from console.cli.common import DURATION, Scope, agent_options, fleet_in, nobody_found, outer_scope, settings
from console.model.base import Refusal
from console.model.settings import AlertSettings, Target
from console.model.text import safe_line
from console.model.times import iso

_STEP = 0.5


def _say(message: str) -> None:
    """A closed pipe or a full disk must not stop the alerts."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{iso(time.time())} {safe_line(message, 1000)}\n".encode(errors="replace"))


def _test(alerts: AlertSettings) -> None:
    from console.alerts.channels import channels
    from console.host import web
    from console.views.alerts import test_document

    senders = channels(alerts) | ({"alerts.ping": lambda _: web.get(alerts.ping or "")} if alerts.ping else {})
    if not senders:
        raise Refusal("there is nothing to test; set alerts.notify, alerts.exec or alerts.ping, or pass --exec")
    failed = False
    for name, send in senders.items():
        try:
            send(json.dumps(test_document(time.time())))
            click.echo(f"{name}: sent")
        except Refusal as error:
            failed = True
            click.echo(f"{name}: failed: {error}", err=True)
    sys.exit(int(failed))


@click.command()
@click.option("--exec", "command", metavar="CMD", help="Run this for each alert, with the alert as JSON on stdin.")
@click.option("--hold", type=DURATION, help="How long a trouble must last before it is alerted.")
@click.option("--metrics-file", metavar="PATH", help="Keep Prometheus metrics in this file.")
@click.option("--test", is_flag=True, help="Send one test alert through each channel, and exit.")
@agent_options
def watch(scope: Scope, command: str | None, hold: float | None, metrics_file: str | None, test: bool) -> None:
    """Watch with no screen, and alert when an agent needs a person."""
    from console.alerts.alerter import Alerter
    from console.alerts.channels import channels

    alerts = settings().alerts
    try:
        alerts = replace(alerts, exec=tuple(shlex.split(command))) if command else alerts
    except ValueError as error:
        raise click.UsageError(f"--exec cannot be split into words: {error}") from None
    alerts = alerts if hold is None else replace(alerts, hold=max(hold, 0))
    if test:
        _test(alerts)
    metrics = metrics_file and os.path.abspath(metrics_file)
    if metrics and not os.access(os.path.dirname(metrics), os.W_OK):
        raise Refusal(f"--metrics-file: {os.path.dirname(metrics)} is not a folder that we may write in")
    gc.enable()
    senders, stop = channels(alerts), threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop.set())
    with fleet_in(scope, follow=True) as fleet:
        fleet.ready.wait(2)
        if not fleet.roster.agents or (scope.names and fleet.ready.is_set() and not fleet.reports()):
            raise Refusal(nobody_found(fleet))
        _say(f"watching; alerts go to {', '.join(senders) or 'this output only'}")
        watcher, told = Alerter(fleet, alerts, senders, metrics, _say), list[str]()
        try:
            while not stop.is_set():
                watcher.step()
                for notice in set(notices := fleet.notices) - set(told):
                    _say(notice)
                told = notices
                time.sleep(_STEP)
        finally:
            watcher.close()


@click.command()
@click.option("--read-only", is_flag=True, help="Refuse every action, so that this can be granted by itself.")
@click.option("--attach", "home", metavar="HOME", help="Instead, open the tmux pane of the agent in this home.")
@click.option("--member", default="", help="With --attach, which of the home's agents.")
def probe(read_only: bool, home: str | None, member: str) -> None:
    """Observe and act as this user, speaking JSON lines on stdin and stdout. The console runs this itself."""
    read_only = read_only or outer_scope().read_only
    if home is None:
        from console.probe.serve import Server

        gc.enable()
        Server(sys.stdout.buffer, read_only=read_only).serve(sys.stdin.buffer)
        return
    from console.fleet.operator import take_over
    from console.host.host import this_host
    from console.model.action import FindPane
    from console.probe.interface import Order
    from console.probe.reader import HomeReader

    if read_only:
        raise Refusal("this probe is read-only")
    watched = HomeReader(Target(home), this_host())
    outcome = watched.perform(Order(member, FindPane()), lambda _: None)
    if not (outcome := take_over(outcome.command, watched.target.home) if outcome.done else outcome).done:
        raise Refusal(outcome.message)
