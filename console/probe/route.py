"""The command that runs engram-console as an agent, where the agent is."""

import os
import shlex
import shutil
import sys

from console.model.settings import AgentSettings

_SSH = ("-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=3")


def program_for(agent: AgentSettings) -> tuple[str, ...]:
    """sudo has a PATH of its own, so on this host the default becomes the program that is running now."""
    if agent.host or agent.probe != AgentSettings().probe:
        return agent.probe
    running = os.path.abspath(sys.argv[0])
    return (running if os.path.basename(running) == agent.probe[0] else shutil.which(agent.probe[0]) or agent.probe[0],)


def command_for(agent: AgentSettings, *arguments: str, terminal: bool = False) -> tuple[str, ...]:
    """ssh hands its command to a shell, so every word is quoted for one. Host keys are left to the user's config."""
    command = (*program_for(agent), *arguments)
    if agent.user:
        command = ("sudo", "-n", "-H", "-u", agent.user, "--", *command)
    if agent.host:
        command = ("ssh", "-t" if terminal else "-T", *_SSH, "--", agent.host, shlex.join(command))
    return command
