"""The alert settings that a running watcher goes by."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.channels import channels
from console.alerts.outbox import Outbox
from console.fleet.tested_channels import note_names
from console.model.base import Refusal
from console.model.settings import AlertSettings


class Flags(NamedTuple):
    """What the command line says. It wins over the settings, also after they change."""

    command: tuple[str, ...] = ()
    hold: float | None = None
    metrics_file: str | None = None
    homes: tuple[str, ...] = ()

    def over(self, settings: AlertSettings) -> AlertSettings:
        hold = settings.hold if self.hold is None else max(self.hold, 0)
        return replace(settings, exec=self.command or settings.exec, hold=hold)


class SettingsInForce:
    """Keeps the outbox's channels as the settings have them."""

    def __init__(self, flags: Flags, stored: AlertSettings, outbox: Outbox, say: Callable[[str], None]) -> None:
        self.settings = flags.over(stored)
        self.channels_from: AlertSettings | None = None  # the last settings whose channels could be made
        self.channel_notes: dict[str, str] = {}
        self.trouble = ""
        self._flags = flags
        self._outbox = outbox
        self._say = say

    def follow(self, stored: AlertSettings) -> None:
        self.settings = self._flags.over(stored)
        self.trouble = ""
        before = self.channels_from
        if before and before.exec == self.settings.exec and before.notify == self.settings.notify:
            return
        try:
            self._outbox.channels = channels(self.settings)
        except Refusal as error:
            self.trouble = f"{error}; alerts go where they went before"
            return
        self.channels_from = self.settings
        self.channel_notes = note_names(self.settings)
        self._say(f"watching; alerts go to {', '.join(self._outbox.channels) or 'this output only'}")
