"""What can be seen and done for one agent, and the lines that would mend the rest."""

import getpass
import json
import os
import pwd
import shlex
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple
from urllib.parse import unquote

from console.config.discovery import is_local
from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.model.action import FindPane, TryWriting
from console.model.base import Status
from console.model.keys import Action
from console.model.report import Report
from console.model.settings import AgentSettings
from console.model.text import masked
from console.probe.route import program_for
from console.views.triage import unread

SHARED = "/opt/engram-console"
SHARED_PROGRAM = f"{SHARED}/bin/engram-console"


class Checkup(NamedTuple):
    where: str
    checks: list[tuple[bool | None, str]]  # None: worth knowing, and nothing to mend
    remedies: list[str]


def _source() -> str:
    """Where this copy was installed from. The project is on no package index, so its name would not do."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        origin = json.loads(metadata.distribution("engram-console").read_text("direct_url.json") or "")
        url = masked(origin["url"])
        return f"{origin['vcs_info']['vcs']}+{url}" if "vcs_info" in origin else unquote(url.removeprefix("file://"))
    return "/path/to/the/checkout"


def _everyone_may_run(program: str) -> bool:
    paths = {os.path.realpath(program), os.path.realpath(f"{os.path.dirname(os.path.realpath(program))}/python")}
    for path in filter(os.path.exists, paths):
        while path != "/":
            if not os.stat(path).st_mode & 0o001:
                return False
            path = os.path.dirname(path)
    return os.path.exists(program)


def _grant(agent: AgentSettings, user: str | None) -> list[str]:
    program = program_for(agent)
    there, lines = f" on {agent.host}" if agent.host else "", []
    custom = agent.probe != AgentSettings().probe
    if not (custom if agent.host else _everyone_may_run(program[0])):
        program = (SHARED_PROGRAM,)
        lines += [
            f"# Install it{there} where every agent may run it:",
            f"sudo python3 -m venv {SHARED} && sudo {SHARED}/bin/pip install {shlex.quote(_source())}",
        ]
    if user:
        command = " ".join("".join(f"\\{c}" if c in " ,:=\\" else c for c in word) for word in (*program, "probe"))
        operator = agent.host.partition("@")[0] if agent.host and "@" in agent.host else getpass.getuser()
        lines += [
            f"# Add this{there} with: sudo visudo -f /etc/sudoers.d/engram-console",
            f"{operator} ALL=({user}) NOPASSWD: {command}, {command} *",
            "# Or, to allow looking only:",
            f"{operator} ALL=({user}) NOPASSWD: {command} --read-only",
        ]
    wanted = {"home": agent.home, "user": user, "host": agent.host, "probe": list(program)}
    entry = [f"{key} = {json.dumps(value)}" for key, value in wanted.items() if value]
    return lines + (
        ["# Its entry in the settings:", "[[agents]]", *entry]
        if user != agent.user or program != program_for(agent)
        else []
    )


def _other_owner(home: str) -> str | None:
    """Whose the home is, going by the nearest folder that we may look at."""
    while not os.path.exists(home) and home != "/":
        home = os.path.dirname(home) or "/"
    with suppress(KeyError):
        uid = os.stat(home).st_uid
        return None if uid in (0, os.geteuid()) else pwd.getpwuid(uid).pw_name
    return None


def _sight(report: Report) -> list[tuple[bool | None, str]]:
    seen = report.seen
    if seen.blind:
        return [(False, f"see: nothing. {seen.blind.why}")]
    parts = {
        "the marker": seen.marker and seen.marker.status is not Status.UNREADABLE,
        "its state files": seen.mind,
        "the bridge": seen.bridge,
        "the timer": seen.bridge and seen.bridge.timer,
        "the transcript": seen.session and seen.session.status is Status.PRESENT,
        "the client's process": seen.registry is Status.PRESENT,
    }
    checks: list[tuple[bool | None, str]] = [
        (True, f"see: {', '.join(name for name, ok in parts.items() if ok) or 'its home'}")
    ]
    checks += [
        (False if number < len(seen.problems) else None, f"see: {why}") for number, why in enumerate(unread(report))
    ]
    return checks + (
        [(None, f"see: no timer, as {seen.bridge.no_timer}")] if seen.bridge and seen.bridge.no_timer else []
    )


def examine(fleet: Fleet, report: Report) -> Checkup:
    agent, operator, checks = fleet.settings_of(report), Operator(fleet), _sight(report)
    if not report.seen.blind:
        writable = operator.ask(report, TryWriting())
        checks.append((writable.done, f"act: {writable.message}"))
        if not operator.obstacle(report, Action.ATTACH, dangerous=False):
            pane = operator.ask(report, FindPane())
            checks.append((pane.done or None, f"revive and attach: {pane.message}"))
    remedies = []
    if any(ok is False for ok, _ in checks):
        why = report.seen.blind.why if report.seen.blind else ""
        if agent.host and any(sign in why for sign in ("ssh:", "Host key", "Permission denied (")):
            remedies = [
                "# Make this work with no prompt; your own ssh config and keys are used:",
                f"ssh {shlex.quote(agent.host)} true",
            ]
        elif not is_local(agent) and (not why or "probe" in why):
            remedies = _grant(agent, agent.user)
        elif is_local(agent) and (owner := _other_owner(agent.home)):
            remedies = _grant(agent, owner)
    route = "".join(
        f", through {how} {value}"
        for how, value in (("ssh to", agent.host), ("sudo as", agent.user))
        if value and not is_local(agent)
    )
    return Checkup(f"{agent.home}{route}", checks, remedies)
