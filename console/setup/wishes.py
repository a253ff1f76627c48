"""What a person asks of `setup`, and what that makes of their settings."""

import os
import shutil
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.channels import UNKNOWN_ADDRESS, is_unknown
from console.host.files import Document
from console.model.base import Refusal
from console.model.settings import AlertSettings, Settings
from console.model.text import printable, safe_line


class Wishes(NamedTuple):
    notify: tuple[str, ...] = ()  # added to the addresses that the settings have
    command: tuple[str, ...] = ()
    auto_revive: int | None = None

    def alerts(self, present: AlertSettings) -> AlertSettings:
        addresses = tuple(dict.fromkeys(present.notify + self.notify))
        return replace(present, notify=addresses, exec=self.command or present.exec)

    def changes(self, present: Settings) -> Document:
        """By their dotted keys."""
        alerts = self.alerts(present.alerts)
        changes: Document = {}
        if alerts.notify != present.alerts.notify:
            changes["alerts.notify"] = list(alerts.notify)
        if alerts.exec != present.alerts.exec:
            changes["alerts.exec"] = list(alerts.exec)
        if self.auto_revive is not None:
            changes["auto_revive"] = self.auto_revive
        return changes


def checked_address(address: str) -> str:
    """Raises Refusal, which does not repeat it, as it may hold a token."""
    address = address.strip()
    if printable(address) != address or "\n" in address or is_unknown(address):
        raise Refusal(f"that {UNKNOWN_ADDRESS}")
    return address


def checked_command(words: list[str]) -> tuple[str, ...]:
    """A path is made absolute, as the watcher starts in another folder. Raises Refusal."""
    if not words:
        raise Refusal("the command is empty")
    program = os.path.expanduser(words[0])
    if not shutil.which(program):
        raise Refusal(f"{safe_line(program, 200)} is not a program that can be run")
    return (os.path.abspath(program) if "/" in program else program, *words[1:])
