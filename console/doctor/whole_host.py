"""What must hold for the night beyond any one agent: that no loop is overlooked, and that the host stays awake."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from console.config.discovery import Roster, configured_homes, discover, identity
from console.config.settings import unit_path
from console.doctor.check import Check
from console.fleet.coverage import read_coverage
from console.fleet.fleet import Fleet
from console.host import lingering, power
from console.journal.journal import Journal
from console.model.base import Refusal
from console.model.settings import AgentSettings, Settings
from console.model.status import AgentStatus
from console.model.verdict import State


def checks_for_host(fleet: Fleet) -> list[Check]:
    """Blocks. It has nothing to say of a server on which every loop is watched."""
    return [
        *_any_loop(fleet),
        *_loops_left_out(fleet),
        *_idle_entries(fleet),
        *_outliving_a_logout(),
        *_staying_awake(),
    ]


def _any_loop(fleet: Fleet) -> Iterator[Check]:
    if all(status.verdict.state is State.OFF for status in fleet.statuses()):
        fix = "start a loop, as with /loop in Claude Code, or add a loop's home with `engram-console agents add`"
        yield Check(False, "no loop is being watched", fix)


def _idle_entries(fleet: Fleet) -> Iterator[Check]:
    for line in fleet.idle_entries:
        yield Check(False, line, "use a name that `status` shows, give the entry a home, or remove it")


def _loops_left_out(fleet: Fleet) -> Iterator[Check]:
    """Looks again at every home on this host, if the settings or the command's options left any out."""
    if fleet.settings.discover and not fleet.roster.is_narrowed:
        return
    known = [agent for agent in (*fleet.roster.agents, *configured_homes(fleet.settings)) if not agent.host]
    everyone = Roster([], []).with_more([*known, *discover().agents])
    examined = {status.key for status in fleet.statuses()}
    settings = replace(fleet.settings, forum=None)
    with (
        closing(Journal(fleet.journal.path or None)) as journal,
        closing(Fleet(settings, everyone, journal, fleet.host, read_only=True)) as wider,
    ):
        wider.start(follow=False)
        wider.wait_until_heard()
        coverage = read_coverage(wider)
        for status in wider.statuses():
            if status.key not in examined and status.verdict.state is not State.OFF and not coverage.covers(status):
                yield _uncovered(status, wider.settings_of(status), settings)


def _uncovered(status: AgentStatus, agent: AgentSettings, settings: Settings) -> Check:
    has = "may have" if status.seen.blind else "has"
    words = f"{status.name} {has} a loop in {agent.home}, and no watcher covers it"
    if settings.discover or identity(agent) in map(identity, configured_homes(settings)):
        return Check(False, words, "keep `engram-console watch` running, with no --home or --agent")
    where = ("--user", agent.user) if agent.user else ("--home", agent.home)
    fix = f"take discover = false out of the settings, or run `engram-console agents add {shlex.join(where)}`"
    return Check(False, words, fix)


def _outliving_a_logout() -> Iterator[Check]:
    if not os.path.exists(unit_path()):
        return
    try:
        if not lingering.is_on():
            fix = f"run `{lingering.command_to_turn_on()}`"
            yield Check(False, "the watcher's service will stop when you log out", fix)
    except Refusal as error:
        yield Check(None, f"it cannot be told whether the watcher's service outlives a logout, since {error}")


def _staying_awake() -> Iterator[Check]:
    supply = power.power()
    if supply.is_unplugged:
        yield Check(False, "this computer runs on its battery", "plug it in")
    if not (supply.has_battery or power.MACOS):  # even a desktop Mac sleeps by default
        return
    fix = f"turn automatic sleep off, or keep `{power.command_to_stay_awake()}` running; leave any lid open"
    try:
        may_sleep = power.may_sleep_when_idle()
    except Refusal as error:
        yield Check(None, f"it cannot be told whether this computer sleeps when idle, since {error}")
        return
    if may_sleep:
        yield Check(False, "this computer may sleep when idle, which would stop its loops and its watcher", fix)
    else:
        yield Check(True, "this computer stays awake when idle, so long as no lid is closed")
