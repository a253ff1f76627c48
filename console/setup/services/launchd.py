"""The watcher as a launchd agent. This follows launchd.plist(5) and launchctl(1), and has never been run on a Mac."""

import os
import plistlib

from console.host import writing
from console.host.patience import comes_true
from console.host.programs import output
from console.model.base import Refusal
from console.setup.services.service import STOP_WAIT, carried_over, log_path, watch_command

LABEL = "local.engram-console.watch"


def _domain() -> str:
    return f"gui/{os.geteuid()}"


def _launchctl(*arguments: str) -> None:
    output("launchctl", *arguments, timeout=STOP_WAIT + 10)


def _exists(target: str) -> bool:
    try:
        _launchctl("print", target)
    except Refusal:
        return False
    return True


class Launchd:
    name = "a launchd agent"

    def __init__(self) -> None:
        self._path = os.path.expanduser(f"~/Library/LaunchAgents/{LABEL}.plist")
        self._target = f"{_domain()}/{LABEL}"

    @staticmethod
    def is_available() -> bool:
        """The domain is there only while the user is logged in at the screen."""
        return _exists(_domain())

    def is_installed(self) -> bool:
        return os.path.lexists(self._path)

    def where_to_read(self) -> str:
        return log_path()

    def start(self) -> list[str]:
        job = {
            "Label": LABEL,
            "ProgramArguments": watch_command(),
            "EnvironmentVariables": carried_over(),
            "WorkingDirectory": os.path.expanduser("~"),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ExitTimeOut": STOP_WAIT,
            "AbandonProcessGroup": True,  # a client that the watcher resumed must outlive it
            "StandardOutPath": log_path(),
            "StandardErrorPath": log_path(),
        }
        self._unload()
        writing.make_folder_of(log_path())
        writing.make_folder_of(self._path)
        writing.write(self._path, plistlib.dumps(job), like=writing.PRIVATE)
        _launchctl("enable", self._target)
        _launchctl("bootstrap", _domain(), self._path)
        return [
            f"Started the watcher as {self.name}, {self._path}.",
            "It runs while you are logged in. This step follows Apple's manuals, and has never been tested on a Mac.",
        ]

    def _unload(self) -> None:
        if not _exists(self._target):
            return
        _launchctl("bootout", self._target)
        if not comes_true(lambda: not _exists(self._target), STOP_WAIT):
            raise Refusal(f"launchd still has {self._target}")

    def remove(self) -> list[str]:
        self._unload()
        writing.remove(self._path)
        return [f"Removed the watcher's launchd agent, {self._path}."]
