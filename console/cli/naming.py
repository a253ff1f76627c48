"""Agents' names on the command line: as a command's argument, and for the shell's completion."""

from contextlib import suppress

import click

from console.model.base import Refusal
from console.model.text import printable

_PATIENCE = 2  # seconds for a look at this host's homes; a shell is waiting


def complete_agent(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    homes = (*(context.params.get("homes") or ()), *(context.find_root().params.get("homes") or ()))
    with suppress(Refusal):  # wrong settings are for a command to report, not for Tab
        names = {name for name in _names(homes) if name == printable(name)}
        return sorted(name for name in names if name.casefold().startswith(typed.casefold()))
    return []


def _names(homes: tuple[str, ...]) -> list[str]:
    """It writes nothing and starts neither ssh nor sudo: an agent behind those has the name in its settings."""
    from console.config.discovery import is_local, roster
    from console.config.settings import load_settings, settings_path
    from console.fleet.fleet import Fleet
    from console.host.host import this_host
    from console.journal.journal import Journal
    from console.model.settings import Settings

    found = roster(homes, load_settings(), settings_path())
    here = found._replace(agents=[agent for agent in found.agents if is_local(agent)])
    fleet = Fleet(Settings(), here, Journal(None), this_host(), read_only=True)
    try:
        fleet.start(follow=False)
        fleet.ready.wait(_PATIENCE)
        names = [status.name for status in fleet.statuses()]
    finally:
        fleet.close()
    given = (agent.name or (agent.user or "").removeprefix("agent-") for agent in found.agents if not is_local(agent))
    return [*names, *filter(None, given)]


def accept_names(command: click.Command) -> click.Command:
    """Lets a command that has --agent, and no argument of its own, be given agents' names as arguments."""
    if isinstance(command, click.Group):
        for each in command.commands.values():
            accept_names(each)
        return command
    has_argument = any(isinstance(param, click.Argument) for param in command.params)
    if not has_argument and any(param.name == "names" for param in command.params):
        command.params.append(click.Argument(["named"], nargs=-1, metavar="[AGENT]...", shell_complete=complete_agent))
    return command
