"""What can be seen and done for one agent, and the lines that would mend the rest."""

import os
import pwd
import re
from contextlib import suppress
from typing import NamedTuple

from console.config.discovery import is_local
from console.doctor.grants import lines_to_reach
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.kinds.registry import kind_of
from console.model.action import FindPane, Outcome, TryResuming, TryTyping, TryWriting
from console.model.base import Status
from console.model.keys import Action
from console.model.status import AgentStatus
from console.views.triage import unread

# The oldest and the newest release of each client that `make test-live` runs.
TESTED = {"Claude Code": ("2.1.293", "2.1.358"), "Codex": ("0.177.3", "0.177.3")}


class Checkup(NamedTuple):
    where: str
    checks: list[tuple[bool | None, str]]  # None: worth knowing, and nothing to mend
    remedies: list[str]
    typing: Outcome | None  # whether a revive could type; None where that cannot be tried
    resuming: Outcome | None


def _other_owner(home: str) -> str | None:
    """Whose the home is, going by the nearest folder that we may look at."""
    while not os.path.exists(home) and home != "/":
        home = os.path.dirname(home) or "/"
    with suppress(KeyError):
        uid = os.stat(home).st_uid
        return None if uid in (0, os.geteuid()) else pwd.getpwuid(uid).pw_name
    return None


def _sight(status: AgentStatus) -> list[tuple[bool | None, str]]:
    seen = status.seen
    if seen.blind:
        return [(False, f"see: nothing. {seen.blind.why}")]
    own = kind_of(seen).rules.sight(seen)
    parts = {
        "the marker": seen.marker and seen.marker.status is not Status.UNREADABLE,
        **dict.fromkeys(own.seen, True),
        "the transcript": seen.session and seen.session.status is Status.PRESENT,
        "the client's process": seen.registry is Status.PRESENT,
    }
    checks: list[tuple[bool | None, str]] = [
        (True, f"see: {', '.join(name for name, ok in parts.items() if ok) or 'its home'}")
    ]
    checks += [
        (False if number < len(seen.problems) else None, f"see: {why}") for number, why in enumerate(unread(status))
    ]
    return checks + [(None, f"see: {why}") for why in own.missing]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]


def _untested_versions(status: AgentStatus) -> list[tuple[bool | None, str]]:
    running = {("Claude Code", client.version) for client in status.seen.clients if client.alive}
    running.update(kind_of(status.seen).rules.sight(status.seen).clients)
    checks: list[tuple[bool | None, str]] = []
    for client, version in sorted(running):
        oldest, newest = TESTED[client]
        if version and not _numbers(oldest) <= _numbers(version) <= _numbers(newest):
            tested = oldest if oldest == newest else f"{oldest} to {newest}"
            checks.append((None, f"client: {client} {version} is outside what we test ({tested}); we may misread it"))
    return checks


def examine(fleet: Fleet, status: AgentStatus) -> Checkup:
    agent, operator, checks = fleet.settings_of(status), Operator(fleet), _sight(status)
    typing = resuming = None
    if not status.seen.blind:
        writable = operator.ask(status, TryWriting())
        checks.append((writable.done, f"act: {writable.message}"))
        if not operator.obstacle(status, Action.ATTACH, dangerous=False):
            pane = operator.ask(status, FindPane())
            checks.append((pane.done or None, f"attach: {pane.message}"))
        if not operator.obstacle(status, Action.REVIVE, dangerous=False):
            typing = operator.ask(status, TryTyping()) if writable.done else writable
            checks.append((typing.done or None, f"revive: {typing.message}"))
            resuming = operator.ask(status, TryResuming(operator.how_to_resume(status))) if writable.done else writable
            checks.append((resuming.done or None, f"resume: {resuming.message}"))
    checks += _untested_versions(status)
    remedies = []
    if any(ok is False for ok, _ in checks):
        blind = status.seen.blind
        if not is_local(agent) and (not blind or blind.unreachable):
            remedies = lines_to_reach(agent, agent.user)
        elif is_local(agent) and (owner := _other_owner(agent.home)):
            remedies = lines_to_reach(agent, owner)
    route = "".join(
        f", through {how} {value}"
        for how, value in (("ssh to", agent.host), ("sudo as", agent.user))
        if value and not is_local(agent)
    )
    return Checkup(f"{agent.home}{route}", checks, remedies, typing, resuming)
