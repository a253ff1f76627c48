"""`probe`: the far end of sudo or ssh."""

import sys

import click

from console.cli import collector
from console.cli.common import outer_scope
from console.model.base import Refusal
from console.model.settings import Target


@click.command()
@click.option("--read-only", is_flag=True, help="Refuse every action, so that this can be granted by itself.")
@click.option("--attach", "home", metavar="HOME", help="Instead, open the tmux pane of the agent in this home.")
@click.option("--member", default="", help="With --attach, which of the home's agents.")
def probe(read_only: bool, home: str | None, member: str) -> None:
    """Observe and act as this user, speaking JSON lines on stdin and stdout. The console runs this itself."""
    read_only = read_only or outer_scope().read_only
    if home is None:
        from console.probe.serve import Server

        collector.resume()
        Server(sys.stdout.buffer, read_only=read_only).serve(sys.stdin.buffer)
        return
    from console.fleet.operating.attaching import take_over
    from console.host.host import this_host
    from console.model.action import FindPane
    from console.probe.interface import Order
    from console.probe.reader import HomeReader

    if read_only:
        raise Refusal("this probe is read-only")
    reader = HomeReader(Target(home), this_host())
    outcome = reader.perform(Order(member, FindPane()), lambda _: None)
    if outcome.done:
        outcome = take_over(outcome.command, reader.target.home)
    if not outcome.done:
        raise Refusal(outcome.message)
