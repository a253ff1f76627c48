"""The lines that would let us reach an agent: an installation, a sudoers rule, an entry in the settings."""

import getpass
import json
import os
import re
import shlex
from contextlib import suppress
from importlib import metadata
from urllib.parse import unquote

from console.host import programs
from console.model.base import Refusal
from console.model.settings import AgentSettings
from console.model.text import masked
from console.probe.route import program_for, shell_words, through_ssh

SHARED = "/opt/engram-console"
SHARED_PROGRAM = f"{SHARED}/bin/engram-console"


def _source() -> str:
    """Where this copy was installed from. The project is on no package index, so its name would not do."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        origin = json.loads(metadata.distribution("engram-console").read_text("direct_url.json") or "")
        url = masked(origin["url"])
        if "vcs_info" in origin:
            return f"{origin['vcs_info']['vcs']}+{url}"
        return unquote(url.removeprefix("file://"))
    return "/path/to/the/checkout"


def _everyone_may_run(program: str) -> bool:
    paths = {os.path.realpath(program), os.path.realpath(f"{os.path.dirname(os.path.realpath(program))}/python")}
    for path in filter(os.path.exists, paths):
        while path != "/":
            if not os.stat(path).st_mode & 0o001:
                return False
            path = os.path.dirname(path)
    return os.path.exists(program)


def _fits_sudoers(program: tuple[str, ...]) -> bool:
    """sudoers wants an absolute path, and takes some characters for a pattern, which would grant more than we mean."""
    is_literal = all(word and word.isprintable() and not re.search(r'[\\*?\[\]^"]', word) for word in program)
    return is_literal and program[0].startswith("/") and os.path.basename(program[0]) not in ("", "sudoedit")


def _sudoers_user(name: str) -> str:
    """Unquoted, a name in capitals is an alias, and some others are keywords."""
    if re.fullmatch(r"[a-z_][a-z0-9_.-]*", name) and not re.fullmatch(r"sudoedit|sha\d+", name):
        return name
    return '"' + name.replace('"', '\\"') + '"'


def sudoers_rules(operator: str, user: str, program: tuple[str, ...]) -> tuple[str, str]:
    """The rule that allows everything, and the one that allows only looking."""
    command = " ".join(re.sub(r"[ ,:=#]", r"\\\g<0>", word) for word in (*program, "probe"))
    who = f"{_sudoers_user(operator)} ALL=({_sudoers_user(user)}) NOPASSWD:"
    return f"{who} {command}, {command} *", f"{who} {command} --read-only"


def _ask_host(agent: AgentSettings, host: str) -> tuple[str, tuple[str, ...]]:
    """Who we are there, and the probe's command with its `~` expanded. Raises Refusal if ssh does not get in."""
    question = f"echo; id -un; printf '%s\\n' {shell_words(agent.probe, agent.user)}"
    answer = programs.output(*through_ssh(host, question), timeout=15).splitlines()
    if len(answer) <= len(agent.probe):  # the key is tied to one command
        return host.partition("@")[0] if "@" in host else getpass.getuser(), agent.probe
    operator, *program = answer[-1 - len(agent.probe) :]  # a login script may have printed first
    return operator, tuple(program)


def lines_to_reach(agent: AgentSettings, user: str | None) -> list[str]:
    """For an agent that is to be reached as `user`, which its settings may not say yet."""
    if agent.host:
        try:
            operator, program = _ask_host(agent, agent.host)
        except Refusal:
            hint = "# Make this work with no prompt; your own ssh config and keys are used:"
            return [hint, f"ssh {shlex.quote(agent.host)} true"]
        is_installed = agent.probe != AgentSettings().probe
    else:
        operator = getpass.getuser()
        program = program_for(agent)
        in_its_own_home = agent.probe[0].startswith("~/")  # where we may not be able to look
        is_installed = in_its_own_home or _everyone_may_run(program[0])
    return _lines_to_grant(agent, user, operator, program, is_installed=is_installed)


def _lines_to_grant(
    agent: AgentSettings, user: str | None, operator: str, program: tuple[str, ...], *, is_installed: bool
) -> list[str]:
    there = f" on {agent.host}" if agent.host else ""
    lines = []
    needs_shared = not is_installed or (bool(user) and not _fits_sudoers(program))
    if needs_shared:
        program = (SHARED_PROGRAM,)
        lines += [
            f"# Install it{there} where every agent may run it:",
            f"sudo python3 -m venv {SHARED} && sudo {SHARED}/bin/pip install {shlex.quote(_source())}",
        ]
    if user:
        acting, looking = sudoers_rules(operator, user, program)
        lines += [f"# Add this{there} with: sudo visudo -f /etc/sudoers.d/engram-console", acting]
        lines += ["# Or, to allow looking only:", looking]
    if needs_shared or user != agent.user:
        lines += ["# Its entry in the settings:", *_settings_entry(agent, user, program)]
    return lines


def _settings_entry(agent: AgentSettings, user: str | None, program: tuple[str, ...]) -> list[str]:
    wanted = {"home": agent.home, "user": user, "host": agent.host, "probe": list(program)}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in wanted.items() if value]
    return ["[[agents]]", *lines]
