"""What the commands share: choosing agents, asking, and saying what happened."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from console.cli.naming import complete_agent
from console.model.base import Refusal
from console.model.text import safe_line
from console.model.times import parse_duration

if TYPE_CHECKING:
    from console.fleet.fleet import Fleet
    from console.fleet.operating.operator import Operator
    from console.model.action import Outcome
    from console.model.settings import Settings
    from console.model.status import AgentStatus


class Scope(NamedTuple):
    """Which agents a command is about."""

    homes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    everyone: bool = False
    read_only: bool = False


class DurationType(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:  # `engram-mode` takes a negative TTL, as already expired
            return -parse_duration(value[1:]) if str(value).startswith("-") else parse_duration(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


DURATION = DurationType()
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
all_option = click.option("--all", "everyone", is_flag=True, help="Act on every agent.")


def outer_scope() -> Scope:
    """What was given before the command's name."""
    return click.get_current_context().find_object(Scope) or Scope()


def refuse_if_read_only() -> None:
    """For a command that writes by itself. One that acts on an agent is refused by the operator."""
    if outer_scope().read_only:
        raise Refusal("this command writes, so it is refused with --read-only")


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --home and --agent, and passes them on, with any given before the command's name, as `scope`.

    `named` is the argument that `accept_names` adds.
    """

    @click.option("--home", "homes", multiple=True, metavar="PATH", help="A home to look at; may be repeated.")
    @click.option(
        "--agent",
        "names",
        multiple=True,
        metavar="NAME",
        help="Only the agent of this name.",
        shell_complete=complete_agent,
    )
    @functools.wraps(command)
    def scoped(
        homes: tuple[str, ...], names: tuple[str, ...], named: tuple[str, ...] = (), everyone: bool = False, **rest: Any
    ) -> None:
        outer = outer_scope()
        command(scope=Scope(outer.homes + homes, outer.names + names + named, everyone, outer.read_only), **rest)

    return scoped


def settings() -> "Settings":
    """Wrong settings are wrong usage: from `status`, exit 1 would say that an agent needs a person."""
    from console.config.settings import load_settings

    try:
        return load_settings()
    except Refusal as error:
        click.echo(f"engram-console: {error}", err=True)
        sys.exit(2)


@contextmanager
def fleet_in(scope: Scope, *, follow: bool = False) -> Iterator["Fleet"]:
    """Without `follow`, every home has been looked at once."""
    from console.config.discovery import roster
    from console.config.reload import SettingsFollower
    from console.config.settings import journal_path, settings_path, state_folder
    from console.fleet.fleet import Fleet
    from console.host import background
    from console.host.host import this_host
    from console.journal.journal import Journal

    follower = SettingsFollower(scope.homes, scope.names)
    chosen = settings()
    background.log_to(f"{state_folder()}/errors.log")
    journal = Journal(journal_path())
    found = roster(scope.homes, chosen, settings_path(), scope.names)
    fleet = Fleet(chosen, found, journal, this_host(), read_only=scope.read_only)
    try:
        fleet.start(follow=follow, follower=follower)
        if not follow:
            fleet.wait_until_heard()
        yield fleet
        if not follow:
            for notice in fleet.notices:
                click.echo(f"engram-console: {notice}", err=True)
    finally:
        fleet.close()
        journal.close()


def nobody_found(fleet: "Fleet") -> str:
    if fleet.roster.names and (known := fleet.all_names()):
        return f"no agent is called {' or '.join(fleet.roster.names)}; there are: {', '.join(known)}"
    if sessions := fleet.sessions():
        from console.views.doing import no_loop_among

        return f"no agent found: {no_loop_among(sessions)}. Type /loop in one to start a loop"
    next_step = "Start a loop, as with /loop in Claude Code, or pass --home PATH, or try `engram-console demo`"
    return f"no agent found; we looked in {'; '.join(fleet.roster.looked)}. {next_step}"


def one_agent(fleet: "Fleet", scope: Scope) -> list["AgentStatus"]:
    """Exactly one agent, or with --all every one: a command never guesses."""
    if not (statuses := fleet.statuses()):
        raise Refusal(nobody_found(fleet))
    if len(statuses) > 1 and not scope.everyone:
        names = ", ".join(status.name for status in statuses[:20])
        can_all = any(param.name == "everyone" for param in click.get_current_context().command.params)
        ways = "--agent NAME or --all" if can_all else "--agent NAME"
        raise click.UsageError(f"there are {len(statuses)} agents ({names}); choose with {ways}")
    return statuses


def act(scope: Scope, deed: Callable[["Operator", "AgentStatus"], "Outcome"], *, quiet: bool = False) -> None:
    """Does it to each chosen agent, says what happened, and exits 1 if any was refused."""
    from console.fleet.operating.operator import Operator

    failed = False
    with fleet_in(scope) as fleet:
        for status in one_agent(fleet, scope):
            outcome = deed(Operator(fleet), status)
            failed |= not outcome.done
            if not (quiet and outcome.done):
                click.echo(f"{status.name}: {safe_line(outcome.message, 1000)}", err=not outcome.done)
            if not quiet:
                for detail in outcome.details:
                    click.echo(f"  {safe_line(detail, 2000)}")
    sys.exit(int(failed))


def coming_time(text: str) -> float:
    """A duration from now, the next such time of day, or a date and time; with no zone, ours."""
    now = datetime.now()
    try:
        return now.timestamp() + parse_duration(text)
    except ValueError:
        pass
    try:
        if len(text) > 8:
            return datetime.fromisoformat(text).timestamp()
        today = datetime.combine(now.date(), datetime.strptime(text, "%H:%M").time())
        return (today if today > now else today + timedelta(days=1)).timestamp()
    except (ValueError, OverflowError):
        raise click.UsageError("--until takes a duration (2h), a time of day (18:30) or an ISO 8601 time") from None
