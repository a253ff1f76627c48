"""`attach`: handing this terminal over to an agent's pane."""

import os
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from console.config.discovery import is_local
from console.fleet.operating.dispatcher import Dispatcher
from console.host.files import reason
from console.model.action import FindPane, Outcome, refused
from console.model.status import AgentStatus
from console.model.text import safe_line


def terminal(dispatcher: Dispatcher, agent: AgentStatus) -> tuple[Outcome, Callable[[], Outcome] | None]:
    found = dispatcher.prepare(agent, FindPane())
    if not found.done:
        return found, None
    settings = dispatcher.fleet.settings_of(agent)
    command = found.command
    home = settings.home
    if not is_local(settings):  # a probe's answer is never run: the far side looks the pane up again
        from console.probe.route import command_for

        where = (f"--attach={settings.home}", f"--member={agent.seen.member}")
        command = command_for(settings, "probe", *where, terminal=True)
        home = "/"

    def go() -> Outcome:
        outcome = take_over(command, home)
        if outcome.done and _only_switches(command):
            outcome = replace(outcome, message=" ".join((f"{outcome.message}.", *found.details)))
        return dispatcher.logged(agent, "attach", outcome)

    return found, go


def _only_switches(command: tuple[str, ...]) -> bool:
    """Inside the agent's own tmux server, the command ends at once, while the person is still at that pane."""
    return "switch-client" in command


def take_over(command: tuple[str, ...], home: str) -> Outcome:
    """Gives this terminal to a command until it ends. Root runs it as the home's owner."""
    import subprocess

    environment = dict(os.environ)
    if not _only_switches(command):
        environment.pop("TMUX", None)
    try:
        done = subprocess.run(command, env=environment, stderr=subprocess.PIPE, check=False, **_as_owner_of(home))
    except OSError as error:
        return refused(f"{command[0]} could not be run: {reason(error)}")
    if done.returncode:
        why = safe_line(done.stderr.decode(errors="replace")) or f"exit {done.returncode}"
        return refused(f"could not attach: {why}")
    return Outcome("switched to its terminal" if _only_switches(command) else "back from its terminal")


def _as_owner_of(home: str) -> dict[str, Any]:
    owner = os.stat(home)
    if os.geteuid() != 0 or owner.st_uid == 0:
        return {}
    return {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
