"""`agents`: the fleet in the settings."""

import os

import click
import msgspec
from rich.cells import cell_len, set_cell_size

from console.cli.common import json_option, refuse_if_read_only, settings
from console.config.discovery import configured_homes, identity, resolved, roster
from console.config.editing import add_agent, remove_agent
from console.config.settings import read_document, settings_path
from console.model.base import Refusal
from console.model.settings import USUAL_HOME, AgentSettings
from console.model.text import safe_line
from console.sources.engram.home import default_name
from console.views.document import Document, dumps


@click.group()
def agents() -> None:
    """List, add or remove the agents in the settings."""


@agents.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """List the homes that are watched, without looking into them."""
    found = roster((), settings(), settings_path())
    rows = [{"name": each.name, "home": each.home, "user": each.user, "host": each.host} for each in found.agents]
    if as_json:
        click.echo(dumps({"agents": rows}))
    else:
        _print_agents(found.agents)
    if not rows:
        click.echo(f"engram-console: no agent found; we looked in {'; '.join(found.looked)}", err=True)


def _print_agents(agents: list[AgentSettings]) -> None:
    width = max((cell_len(safe_line(_label(each))) for each in agents), default=0)
    for each in agents:
        route = " ".join(f"{word} {value}" for word, value in (("as", each.user), ("on", each.host)) if value)
        click.echo(f"{set_cell_size(safe_line(_label(each)), width)}  {safe_line(each.home, 1000)} {route}".rstrip())


def _label(agent: AgentSettings) -> str:
    return agent.name or (agent.user or default_name(agent.home)).removeprefix("agent-")


def _ways_to_name(entry: AgentSettings) -> tuple[str, ...]:
    if entry.goes_by_name:
        return (_label(entry),)
    return _label(entry), entry.home or USUAL_HOME, resolved(entry).home


def _say_saved(done: str, kept: str | None) -> None:
    message = f"{done} in {settings_path()}"
    if kept:
        message += f"; it was written afresh, and the old file is {kept}"
    click.echo(message)


def _checked(entry: Document) -> AgentSettings:
    """The agent that a new entry names, if it is well formed and the settings do not have it yet."""
    try:
        new = resolved(msgspec.convert(entry, AgentSettings))
    except msgspec.ValidationError:
        raise click.UsageError("--user must be a Unix user name, and --host a name that ssh knows") from None
    for other in settings().agents:
        if new.name and other.name == new.name:
            raise Refusal(f"the settings already have an entry for {new.name}; remove it first")
    for other in configured_homes(settings()):
        if identity(other) == identity(new):
            raise Refusal(f"the settings already have {_label(other)}, at {other.home}; remove it first")
    return new


@agents.command()
@click.argument("name", required=False)
@click.option("--name", "named", hidden=True)
@click.option("--home", metavar="PATH", help="Its home; by default, ~/.engram of its user.")
@click.option("--user", help="Reach it through sudo, as this user.")
@click.option("--host", help="Reach it through ssh, on this host.")
@click.option("--probe", metavar="PATH", help="Where engram-console is installed for it.")
def add(
    name: str | None, named: str | None, home: str | None, user: str | None, host: str | None, probe: str | None
) -> None:
    """Add an agent to the settings."""
    refuse_if_read_only()
    if not (home or user or host):
        raise click.UsageError("say where it is, with --home, --user or --host")
    if home and not host and not home.startswith("~"):
        home = os.path.abspath(home)
    given = {"name": name or named, "home": home, "user": user, "host": host, "probe": [probe] if probe else None}
    entry = {key: value for key, value in given.items() if value}
    new = _checked(entry)
    _say_saved(f"added {safe_line(_label(new))}", add_agent(settings_path(), entry))
    if not (user or host or os.path.isdir(new.home)):
        click.echo(f"engram-console: there is no folder at {new.home} yet, so it will show as unknown", err=True)


@agents.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an agent from the settings, by its name or its home. Its files are not touched."""
    refuse_if_read_only()
    known = settings().agents
    document = read_document(settings_path())
    matches = [n for n, each in enumerate(known) if name in _ways_to_name(each)]
    if len(matches) != 1:
        names = ", ".join(map(_label, known)) or "none"
        raise Refusal(f"{len(matches) or 'no'} agents in the settings match {name}; they are: {names}")
    _say_saved(f"removed {safe_line(name)}", remove_agent(settings_path(), document["agents"][matches[0]]))
