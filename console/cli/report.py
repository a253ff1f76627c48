"""`report`: how the night went, and what to change."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import click

from console.cli.common import Scope, agent_options, fleet_in, json_option, nobody_found
from console.fleet.report import gather
from console.model.base import Refusal
from console.model.times import parse_duration
from console.views.document import dumps
from console.views.report_document import report_document

_FORMS = "expected a duration such as 12h or 7d, a time of day such as 22:00, or a date such as 2026-11-03T22:00"


def _moment(text: str, now: float) -> float:
    """A time with no zone is local, and a time of day is its latest. Raises ValueError."""
    with suppress(ValueError):
        return now - parse_duration(text)
    if found := re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", text):
        hour, minute, second = (int(part or 0) for part in found.groups())
        today = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=second, microsecond=0)
        return (today if today.timestamp() < now else today - timedelta(days=1)).timestamp()
    return datetime.fromisoformat(text).timestamp()


def _since(_: click.Context, __: click.Parameter, text: str) -> float:
    now = time.time()
    try:
        since = _moment(text.strip(), now)
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(_FORMS) from None
    if not 0 < since < now:
        raise click.BadParameter("that is not in the past" if since > 0 else "that is before 1970")
    return math.floor(since)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Reading the history", total=1)
        yield lambda share: bar.update(task, completed=share, refresh=True)


@click.command()
@click.option(
    "--since",
    default="24h",
    show_default=True,
    metavar="T",
    callback=_since,
    help="A duration (12h), a time of day (22:00), or a date and time.",
)
@json_option
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")
@agent_options
def report(scope: Scope, since: float, as_json: bool, as_markdown: bool) -> None:
    """Say who needs you, what to change, what each agent did, and how much time was lost."""
    if as_json and as_markdown:
        raise click.UsageError("choose one of --json and --markdown")
    with fleet_in(scope) as fleet, _progress_bar() as progress:
        if not (statuses := fleet.statuses()):
            raise Refusal(nobody_found(fleet))
        gathered = gather(fleet, statuses, since, progress)
    if as_json:
        click.echo(dumps(report_document(gathered)))
        return
    from console.cli import printing
    from console.views import report as view
    from console.views.tones import Tone, text

    if as_markdown:
        click.echo(view.markdown(gathered), nl=False)
        return
    console = printing.terminal()
    for line in (text((view.period(gathered), Tone.STRONG)), *view.page(gathered, console.width)):
        console.print(printing.styled(line))
