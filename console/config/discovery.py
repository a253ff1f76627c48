"""Which homes to watch."""

import grp
import os
import pwd
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from console.config.declared_home import declared_home as declared_home
from console.config.settings import runs_folder
from console.host.files import Look
from console.host.invocation import invocation_of
from console.model.home_files import ACTIVITY_FILE, LAST_MESSAGE_FILE, SESSIONS
from console.model.settings import USUAL_HOME, AgentSettings, Settings
from console.model.text import storable

GROUP = "agents"


class Roster(NamedTuple):
    agents: list[AgentSettings]
    looked: list[str]  # where, in words
    names: tuple[str, ...] = ()  # if any, only the agents so called
    absent: tuple[AgentSettings, ...] = ()  # homes that discovery would take, if they were there
    is_narrowed: bool = False  # by --home or --agent

    def with_more(self, others: Iterable[AgentSettings]) -> "Roster":
        """With those of the others whose homes it does not have yet."""
        agents = list(self.agents)
        homes = set(map(identity, agents))
        users = {agent.user for agent in agents if not agent.host and agent.home.endswith("/.engram")}
        for other in others:
            # Where we cannot look up a user's folder, an entry that spells it out is the same home.
            is_known_user = other == AgentSettings(user=other.user, home=USUAL_HOME) and other.user in users
            if identity(other) not in homes and not is_known_user:
                homes.add(identity(other))
                agents.append(other)
        return self._replace(agents=agents)


def is_local(agent: AgentSettings) -> bool:
    return not agent.host and (not agent.user or agent.user == _own_name() or os.geteuid() == 0)


def _own_name() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return ""


def resolved(agent: AgentSettings) -> AgentSettings:
    """With its home as an absolute path, where this host can tell."""
    agent = replace(agent, home=agent.home or USUAL_HOME)
    if agent.host:
        return agent
    login = os.path.expanduser(f"~{agent.user or ''}")
    if agent.home == USUAL_HOME:  # where we cannot read what the agent declares, its probe does
        home = declared_home(login) if is_local(agent) or os.access(login, os.X_OK) else agent.home
    else:
        home = login + agent.home[1:] if agent.home.startswith("~/") else os.path.expanduser(agent.home)
    if not home.startswith("~"):
        return replace(agent, home=os.path.realpath(home))
    return replace(agent, home=home) if is_local(agent) else agent  # here, a bare ~ would be read as our own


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


def _has_a_running_client(folder: str) -> bool:
    """A backup of a folder lists the same processes, so the process itself must name this one."""
    for name in Look(0).names(f"{folder}/sessions").value or ():
        pid = name.removesuffix(".json")
        client = invocation_of(int(pid)) if pid.isdecimal() else None
        if client and client.client_folder and os.path.realpath(client.client_folder) == os.path.realpath(folder):
            return True
    return False


def _other_claude_folders(login: str) -> list[str]:
    """People keep a second account in a folder such as ~/.claude-work, and set the variable only for that client."""
    folders = [f"{login}/{name}" for name in Look(0).names(login, ".claude").value or () if name != ".claude"]
    return [folder for folder in folders if _has_a_running_client(folder)]


def discover() -> Roster:
    """Every home on this host that may hold a loop, whatever the settings say."""
    login = os.path.expanduser("~")
    engram = declared_home(login)
    own = [engram, f"{login}/.claude", f"{login}/.codex", runs_folder()]
    own += filter(None, map(os.environ.get, ("CLAUDE_CONFIG_DIR", "CODEX_HOME")))
    own += _other_claude_folders(login)
    found = [home for home in own if os.path.isdir(home)]
    if engram in found and _only_our_hooks_wrote_to(engram):
        found.remove(engram)
    agents = [AgentSettings(home=home) for home in found]
    agents += [AgentSettings(user=user.pw_name) for user in _group_members()]
    absent = tuple(resolved(AgentSettings(home=home)) for home in own if home not in found)
    named = _named_by_environment()
    looked = [*named.looked, *own, f"members of the Unix group {GROUP}"]
    return Roster(named.agents, looked, absent=absent).with_more(map(resolved, agents))


def _named_by_environment() -> Roster:
    home = os.environ.get("ENGRAM_HOME")
    if not home:
        return Roster([], ["$ENGRAM_HOME (not set)"])
    return Roster([resolved(AgentSettings(home=home))], [f"$ENGRAM_HOME ({home})"])


def configured_homes(settings: Settings) -> list[AgentSettings]:
    return [resolved(entry) for entry in settings.agents if not entry.goes_by_name]


def roster(homes: tuple[str, ...], settings: Settings, settings_path: str, names: tuple[str, ...] = ()) -> Roster:
    """The homes given with --home; else those in the settings, and those that discovery finds."""
    found = _given(homes, settings) if homes else _everyone(settings, settings_path)
    named = [agent for agent in found.agents if agent.name in names]
    if names and {agent.name for agent in named} == set(names):  # then no other home, however slow, need be asked
        found = found._replace(agents=named, absent=())
    return found._replace(names=names, is_narrowed=bool(homes or names))


def _given(homes: tuple[str, ...], settings: Settings) -> Roster:
    entries = {agent.home: agent for agent in reversed(configured_homes(settings)) if not agent.host}
    given = [resolved(AgentSettings(home=home)) for home in homes]
    return Roster([], list(homes)).with_more(entries.get(agent.home, agent) for agent in given)


def _everyone(settings: Settings, settings_path: str) -> Roster:
    configured = Roster([], [settings_path]).with_more(configured_homes(settings))
    if settings.discover:
        found = discover()
    elif configured.agents:
        return configured
    else:
        found = _named_by_environment()
        found.looked.append("nowhere else, since the settings say discover = false")
    first = settings_path if configured.agents else f"{settings_path} (names no home)"
    return Roster(configured.agents, [first, *found.looked], absent=found.absent).with_more(found.agents)
