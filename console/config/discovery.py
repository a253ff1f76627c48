"""Which homes to watch."""

import grp
import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from console.config.declared_home import declared_home as declared_home
from console.host.files import Look
from console.model.home_files import ACTIVITY_FILE, LAST_MESSAGE_FILE, SESSIONS
from console.model.settings import AgentSettings, Settings
from console.model.text import storable

GROUP = "agents"


class Roster(NamedTuple):
    agents: list[AgentSettings]
    looked: list[str]  # where, in words
    names: tuple[str, ...] = ()  # if any, only the agents so called
    absent: tuple[AgentSettings, ...] = ()  # homes that discovery would take, if they were there


def is_local(agent: AgentSettings) -> bool:
    return not agent.host and (not agent.user or agent.user == _own_name() or os.geteuid() == 0)


def _own_name() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return ""


def resolved(agent: AgentSettings) -> AgentSettings:
    """With its home as an absolute path, where this host can tell."""
    if agent.host:
        return agent
    login = os.path.expanduser(f"~{agent.user or ''}")
    if agent.home == AgentSettings().home:  # where we cannot read what the agent declares, its probe does
        home = declared_home(login) if os.access(login, os.X_OK) else agent.home
    else:
        home = login + agent.home[1:] if agent.home.startswith("~/") else os.path.expanduser(agent.home)
    return agent if home.startswith("~") else replace(agent, home=os.path.realpath(home))


def identity(agent: AgentSettings) -> str:
    """The host and the home; an absolute home also settles the uid."""
    user = "" if agent.home.startswith("/") else agent.user or ""
    return storable(f"{agent.host or ''}:{user}{agent.home}")


def _group_members() -> Iterator[pwd.struct_passwd]:
    with suppress(KeyError):
        group = grp.getgrnam(GROUP)
        for user in pwd.getpwall():
            if user.pw_name.startswith("agent-") and (user.pw_name in group.gr_mem or user.pw_gid == group.gr_gid):
                yield user


def _only_our_hooks_wrote_to(home: str) -> bool:
    """They make this folder for every user who installs them, whether or not a loop is ever declared in it."""
    names = set(Look(0).names(home).value or ())
    return bool(names) and names <= {SESSIONS, ACTIVITY_FILE, LAST_MESSAGE_FILE}


def discover() -> Roster:
    login = os.path.expanduser("~")
    engram = declared_home(login)
    own = (engram, os.environ.get("CLAUDE_CONFIG_DIR") or f"{login}/.claude")
    found = [home for home in own if os.path.isdir(home)]
    if engram in found and _only_our_hooks_wrote_to(engram):
        found.remove(engram)
    agents = [AgentSettings(home=home) for home in found]
    agents += [AgentSettings(user=user.pw_name) for user in _group_members()]
    absent = tuple(resolved(AgentSettings(home=home)) for home in own if home not in found)
    return Roster(agents, [*own, f"members of the Unix group {GROUP}"], absent=absent)


def roster(homes: tuple[str, ...], settings: Settings, settings_path: str, names: tuple[str, ...] = ()) -> Roster:
    """The first of --home, the settings, $ENGRAM_HOME and discovery that names any agent."""
    configured = [resolved(agent) for agent in settings.agents]
    if homes:
        known = {agent.home: agent for agent in configured if not agent.host}
        given = [resolved(AgentSettings(home=home)) for home in homes]
        found = Roster([known.get(agent.home, agent) for agent in given], list(homes))
    elif configured:
        found = Roster(configured, [settings_path])
    elif home := os.environ.get("ENGRAM_HOME"):
        found = Roster([AgentSettings(home=home)], [f"$ENGRAM_HOME ({home})"])
    else:
        found = discover()
        found.looked[:0] = [f"{settings_path} (names no agent)", "$ENGRAM_HOME (not set)"]
    unique = {identity(agent): agent for agent in map(resolved, reversed(found.agents))}
    agents = list(reversed(unique.values()))
    named = [agent for agent in agents if agent.name in names]  # then no other home, however slow, need be asked
    all_named = names and {agent.name for agent in named} == set(names)
    return found._replace(agents=named if all_named else agents, names=names)
