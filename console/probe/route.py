"""The command that runs engram-console as an agent, where the agent is."""

import os
import re
import shlex
import shutil
import sys

from console.model.settings import AgentSettings

_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    # The user's config says how to get in. What it sets up for their own sessions is not for a probe.
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "ControlMaster=no",  # their sessions must not come to depend on our connection
    "IgnoreUnknown=*",  # OpenSSH before 8.7 lacks the next three; a narrower list would displace the user's own
    "SessionType=default",
    "StdinNull=no",
    "ForkAfterAuthentication=no",
)
_HOME = re.compile(r"~([\w.@-]*)(?=/)")


def _split_home(word: str, user: str | None) -> tuple[str, str]:
    """`~/bin/x` as `~ada` and `/bin/x`: as in `home`, a bare `~` is the agent's."""
    if match := _HOME.match(word):
        return f"~{match[1] or user or ''}", word[match.end() :]
    return "", word


def shell_words(words: tuple[str, ...], user: str | None) -> str:
    """Quoted for a remote shell, which is left nothing to do but expand a leading `~`."""
    quoted = []
    for word in words:
        home, rest = _split_home(word, user)
        quoted.append(f"{home}/{shlex.quote(rest[1:])}" if home else shlex.quote(word))
    return " ".join(quoted)


def program_for(agent: AgentSettings) -> tuple[str, ...]:
    """On this host. sudo has a PATH of its own, so the default becomes the program that is running now."""
    if agent.probe != AgentSettings().probe:
        parts = (_split_home(word, agent.user) for word in agent.probe)
        return tuple(os.path.expanduser(home) + rest for home, rest in parts)
    running = os.path.abspath(sys.argv[0])
    return (running if os.path.basename(running) == agent.probe[0] else shutil.which(agent.probe[0]) or agent.probe[0],)


def through_ssh(host: str, script: str, *, terminal: bool = False) -> tuple[str, ...]:
    """Host keys are left to the user's config."""
    options = (word for option in _SSH_OPTIONS for word in ("-o", option))
    return ("ssh", "-t" if terminal else "-T", *options, "--", host, script)


def command_for(agent: AgentSettings, *arguments: str, terminal: bool = False) -> tuple[str, ...]:
    sudo = ("sudo", "-n", "-H", "-u", agent.user, "--") if agent.user else ()
    if not agent.host:
        return (*sudo, *program_for(agent), *arguments)
    script = f"{shell_words((*sudo, *agent.probe), agent.user)} {shlex.join(arguments)}"
    return through_ssh(agent.host, script, terminal=terminal)
