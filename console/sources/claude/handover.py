"""What a transcript says of its session's comings and goings: copied from another, handed on, or let go."""

from msgspec.structs import replace

from console.model.session import Session
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.claude.records import Record


class Handover:
    def __init__(self) -> None:
        self._successor = self._copied_from = ""
        self._copied_until = 0.0
        self._handed_at: float | None = None
        self._left_at: float | None = None
        self._last_left_at: float | None = None

    def conversation(self, record: Record, at: float) -> None:
        if record.made_in and record.made_in != record.session_id:
            self._copied_from, self._copied_until = safe_line(record.made_in, 128), at

    def bookkeeping(self, record: Record, last_at: float) -> None:
        """`last_at` is the time of the newest conversation record."""
        if record.successor:
            self._successor, self._handed_at = record.successor, parse_iso(record.timestamp) or last_at
        elif record.type == "cost-state":
            self._left_at = self._last_left_at = max(record.left_at or 0, last_at)

    def turn_opened(self) -> None:
        self._successor, self._handed_at, self._left_at = "", None, None

    def replied(self) -> None:
        self._left_at = None

    def added_to(self, session: Session) -> Session:
        return replace(
            session,
            copied_from=self._copied_from,
            copied_until=self._copied_until,
            successor=self._successor,
            handed_at=self._handed_at,
            left_at=self._left_at,
            last_left_at=self._last_left_at,
        )
