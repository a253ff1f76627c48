"""When each alert channel was last seen to work, in a `watch --test` or a real delivery."""

from collections.abc import Iterable

from console.journal.journal import Journal
from console.model.encoding import sha256
from console.model.settings import AlertSettings

EXEC = "alerts.exec"
PING = "alerts.ping"


def notify_name(number: int) -> str:
    return f"alerts.notify[{number}]"


def note_names(settings: AlertSettings) -> dict[str, str]:
    """A note is named by a digest of the command or address, so a changed channel is untested and no token is kept."""
    targets = {EXEC: "\0".join(settings.exec)}
    targets |= {notify_name(number): address for number, address in enumerate(settings.notify, 1)}
    targets[PING] = settings.ping or ""
    return {name: f"channel:{sha256(ascii(target).encode())[:16]}" for name, target in targets.items() if target}


def record_pass(journal: Journal, settings: AlertSettings, channels: Iterable[str], now: float) -> bool:
    """Blocks. Returns whether it was kept."""
    notes = note_names(settings)
    return journal.keep_notes({notes[name]: now for name in channels if name in notes})


def last_passed(journal: Journal, notes: dict[str, str]) -> dict[str, float | None]:
    """For each channel of `note_names`, by its name. Blocks."""
    return {name: journal.note(note, float, 0) or None for name, note in notes.items()}
