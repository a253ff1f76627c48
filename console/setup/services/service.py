"""What the ways of running the watcher have in common."""

import os
from typing import Protocol

from console.config.settings import state_folder
from console.setup.program import this_program

STOP_WAIT = 90  # seconds. A watcher first finishes the alert or the resume that it has in hand

# A service manager starts with an environment of its own. These say where things are, and how to reach a channel.
_CARRIED_OVER = """PATH SHELL LANG LC_ALL TZ XDG_CONFIG_HOME XDG_STATE_HOME CLAUDE_CONFIG_DIR CODEX_HOME ENGRAM_HOME
    TMUX_TMPDIR HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE REQUESTS_CA_BUNDLE"""


class Service(Protocol):
    """`start` and `remove` return what they did, then any remarks. They raise Refusal, and may be called again."""

    name: str  # completes "the watcher, as …"

    def is_installed(self) -> bool: ...

    def start(self) -> list[str]:
        """A watcher that runs already is restarted, so that it is this release."""

    def remove(self) -> list[str]: ...

    def where_to_read(self) -> str:
        """The place of the watcher's output."""


def watch_command() -> list[str]:
    return [*this_program(), "watch"]


def carried_over() -> dict[str, str]:
    return {name: os.environ[name] for name in _CARRIED_OVER.split() if os.environ.get(name)}


def log_path() -> str:
    return f"{state_folder()}/watcher.log"
