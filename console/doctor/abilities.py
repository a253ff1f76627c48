"""What can be seen and done for one agent, and the lines that would mend the rest."""

import os
import pwd
import re
from contextlib import suppress
from typing import NamedTuple

from console.config.discovery import is_local
from console.doctor.check import Check, failures
from console.doctor.grants import lines_to_reach
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.kinds.registry import kind_of
from console.model.action import FindPane, Outcome, TryResuming, TryTyping, TryWriting
from console.model.base import Status
from console.model.keys import Action
from console.model.settings import AgentSettings
from console.model.status import AgentStatus
from console.views.triage import unread

# The oldest and the newest release of each client that `make test-live` runs.
TESTED = {"Claude Code": ("2.1.293", "2.1.358"), "Codex": ("0.177.3", "0.177.3")}


class Checkup(NamedTuple):
    where: str
    checks: list[Check]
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


def _sight(status: AgentStatus) -> list[Check]:
    seen = status.seen
    if seen.blind:
        return [Check(False, f"see: nothing. {seen.blind.why}")]
    checks = [Check(True, f"see: {', '.join(_parts_seen(status)) or 'its home'}")]
    for number, why in enumerate(unread(status)):
        is_problem = number < len(seen.problems)  # `unread` lists these first, and then what is only absent
        checks.append(Check(False if is_problem else None, f"see: {why}"))
    return checks + [Check(None, f"see: {why}") for why in kind_of(seen).rules.sight(seen).missing]


def _parts_seen(status: AgentStatus) -> list[str]:
    seen = status.seen
    parts = []
    if seen.marker and seen.marker.status is not Status.UNREADABLE:
        parts.append("the marker")
    parts += kind_of(seen).rules.sight(seen).seen
    if seen.session and seen.session.status is Status.PRESENT:
        parts.append("the transcript")
    if seen.registry is Status.PRESENT:
        parts.append("the client's process")
    return list(dict.fromkeys(parts))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]


def _untested_versions(status: AgentStatus) -> list[Check]:
    running = {("Claude Code", client.version) for client in status.seen.clients if client.alive}
    running.update(kind_of(status.seen).rules.sight(status.seen).clients)
    checks: list[Check] = []
    for client, version in sorted(running):
        oldest, newest = TESTED[client]
        if version and not _numbers(oldest) <= _numbers(version) <= _numbers(newest):
            tested = oldest if oldest == newest else f"{oldest} to {newest}"
            checks.append(
                Check(None, f"client: {client} {version} is outside what we test ({tested}); we may misread it")
            )
    return checks


def _check_of_trial(name: str, outcome: Outcome) -> Check:
    """A trial that fails is worth knowing, but it may only mean that the client is busy or gone just now."""
    return Check(True if outcome.done else None, f"{name}: {outcome.message}")


def _remedies(agent: AgentSettings, status: AgentStatus) -> list[str]:
    if is_local(agent):
        owner = _other_owner(agent.home)
        return lines_to_reach(agent, owner) if owner else []
    blind = status.seen.blind
    if blind and not blind.unreachable:
        return []
    return lines_to_reach(agent, agent.user)


def _where(agent: AgentSettings) -> str:
    where = agent.home
    if is_local(agent):
        return where
    if agent.host:
        where += f", through ssh to {agent.host}"
    if agent.user:
        where += f", through sudo as {agent.user}"
    return where


def examine(fleet: Fleet, status: AgentStatus) -> Checkup:
    agent = fleet.settings_of(status)
    operator = Operator(fleet)
    checks = _sight(status)
    typing = None
    resuming = None
    if not status.seen.blind:
        writing = operator.ask(status, TryWriting())
        checks.append(Check(writing.done, f"act: {writing.message}"))
        if not operator.obstacle(status, Action.ATTACH, dangerous=False):
            checks.append(_check_of_trial("attach", operator.ask(status, FindPane())))
        if not operator.obstacle(status, Action.REVIVE, dangerous=False):
            typing = operator.ask(status, TryTyping()) if writing.done else writing
            resuming = operator.ask(status, TryResuming(operator.how_to_resume(status))) if writing.done else writing
            checks += [_check_of_trial("revive", typing), _check_of_trial("resume", resuming)]
    checks += _untested_versions(status)
    remedies = _remedies(agent, status) if failures(checks) else []
    return Checkup(_where(agent), checks, remedies, typing, resuming)
