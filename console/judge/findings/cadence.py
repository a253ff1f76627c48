"""How fast a loop should go. The console's findings and `loop cadence` both follow these rules."""

from typing import NamedTuple

FASTEST = 60
ALERT_TOP = 270  # the last interval that still finds the prompt cache warm
DEAD_ZONE = (300, 600)  # pays for a cache miss, and saves little by waiting
DROWSY = (1200, 1800)
HEARTBEAT_TOP = 1800
FAIRY_WAIT_TOP = 3300


class Interval(NamedTuple):
    seconds: int
    reason: str


def slowest(fairy_running: bool) -> int:
    """An agent must never be left where only others can wake it."""
    return FAIRY_WAIT_TOP if fairy_running else HEARTBEAT_TOP


def in_dead_zone(seconds: float) -> bool:
    return DEAD_ZONE[0] <= seconds <= DEAD_ZONE[1]


def band(seconds: float) -> str:
    """The arousal band of an adaptive loop's interval; empty between the bands."""
    if seconds <= ALERT_TOP:
        return "alert"
    if in_dead_zone(seconds):
        return "dead zone"
    if seconds < DROWSY[0]:
        return ""
    return "drowsy" if seconds <= DROWSY[1] else "deep sleep"


def held(cadence: int, *, fairy_running: bool) -> Interval:
    """An ENGRAM loop holds its cadence, and relaxes only while a fairy runs."""
    if fairy_running:
        return Interval(FAIRY_WAIT_TOP, "a fairy is running, and its return will wake the loop sooner")
    if cadence > HEARTBEAT_TOP:
        return Interval(HEARTBEAT_TOP, f"with no fairy running, {cadence} s is too slow a heartbeat")
    return Interval(max(cadence, FASTEST), "the loop holds its cadence")


def adapted(
    signal: float | None,
    quiet_ticks: int,
    miss_cost: float,
    back_off_after: int = 3,
    snap_down_from: float = 2,
    snap_up_to: float = DROWSY[0],
) -> Interval:
    """An adaptive loop goes no faster than what it watches, doubles its wait when quiet, and avoids the dead zone."""
    seconds = max(signal, FASTEST) if signal is not None else DROWSY[0]
    why = "nothing in particular is watched" if signal is None else f"what it watches changes every {signal:g} s"
    if doublings := min(quiet_ticks // back_off_after, 16):
        seconds = seconds * 2**doublings
        why = f"{why}; backing off after {quiet_ticks} quiet ticks"
    if ALERT_TOP < seconds <= DEAD_ZONE[1]:
        down = miss_cost >= snap_down_from and not doublings  # snapping down would undo a back-off
        seconds = ALERT_TOP if down else max(snap_up_to, DEAD_ZONE[1] + 1)
        why += "; snapped down to keep the cache warm" if down else "; snapped up, out of the dead zone"
    seconds = int(min(seconds, FAIRY_WAIT_TOP if (signal or 0) > DROWSY[1] else DROWSY[1]))
    return Interval(seconds, f"{band(seconds)}: {why}" if band(seconds) else why)
