"""An account's use of its quota, exactly as a client stated it."""

from console.model.base import Frozen, Time


class QuotaWindow(Frozen, frozen=True):
    name: str  # by its length where that is stated: `5h`, `7d`
    used: float  # percent
    resets: Time | None = None
    length: float = 0  # seconds; 0 if not stated
    earlier_at: Time | None = None  # with `earlier_used`, what the present pace is measured from
    earlier_used: float = 0

    def has_reset(self, now: float) -> bool:
        return self.resets is not None and self.resets <= now


class Quota(Frozen, frozen=True):
    account: str  # the client's config folder, which has one login
    read_at: Time
    windows: tuple[QuotaWindow, ...]
