"""Starting Codex's daemon, which all of that user's Codex sessions then share."""

import os
import shutil

from console.actions.resume_plan import check_owner
from console.host import programs
from console.model.base import Refusal
from console.sources.codex import config
from console.sources.codex.rollout import provider_of

_OWN_COPY = "packages/app-server-daemon/current/bin/codex"
_STARTS_WITHIN = 60  # the first start copies the whole program


def codex_program(home: str) -> str:
    """The copy that the daemon last ran from needs no PATH, which a service or sudo may lack."""
    check_owner(home)
    program = shutil.which(f"{home}/{_OWN_COPY}") or shutil.which("codex")
    if program is None:
        raise Refusal("codex is not on the PATH")
    return program


def start_command(home: str, rollout: str) -> tuple[str, ...]:
    """Raises Refusal if a daemon that we started could not do the thread's work."""
    key = config.key_variable(home, provider_of(rollout))
    if key and not os.environ.get(key):
        raise Refusal(
            f"Codex's daemon needs {key}, which is not set here; "
            "in a terminal of the agent's that has it, run: codex app-server daemon start"
        )
    return codex_program(home), "app-server", "daemon", "start"


def start_daemon(home: str, command: tuple[str, ...]) -> None:
    programs.output(*command, timeout=_STARTS_WITHIN, environment=os.environ | {"CODEX_HOME": home})
