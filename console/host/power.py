"""Whether this host would go to sleep if it were left alone."""

import os
import re
import sys
from typing import NamedTuple

from console.host import programs

MACOS = sys.platform == "darwin"
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
# Claude Code runs caffeinate for a few minutes at a time while it works, so only one with no end counts.
_KEPT_AWAKE_FOR_GOOD = re.compile(r"Prevent(?:UserIdle)?SystemSleep .*\n\s*Details: caffeinate asserting forever")
_NEVER_SLEEPS = re.compile(r"^\s*(?:sleep\s+0|SleepDisabled\s+1)\b", re.MULTILINE)


class Power(NamedTuple):
    has_battery: bool
    is_unplugged: bool


def power() -> Power:
    import psutil

    try:
        battery = psutil.sensors_battery()
    except (OSError, ValueError):  # a container or a virtual machine may have no power supply to read
        battery = None
    if battery is None:
        return Power(has_battery=False, is_unplugged=False)
    return Power(has_battery=True, is_unplugged=battery.power_plugged is False)


def may_sleep_when_idle() -> bool:
    """Raises Refusal if the system cannot be asked."""
    return not (_mac_stays_awake() if MACOS else _linux_stays_awake())


def command_to_stay_awake() -> str:
    return "caffeinate -i" if MACOS else "systemd-inhibit --what=sleep sleep infinity"


def _mac_stays_awake() -> bool:
    if _NEVER_SLEEPS.search(programs.output("pmset", "-g")):
        return True
    return bool(_KEPT_AWAKE_FOR_GOOD.search(programs.output("pmset", "-g", "assertions")))


def _linux_stays_awake() -> bool:
    """Each desktop keeps its own idle timer, and we know only GNOME's. All of them sleep through logind."""
    if "sleep" in programs.output("busctl", "get-property", *_LOGIND, "BlockInhibited"):
        return True
    if programs.output("systemctl", "show", "--value", "--property=LoadState", "sleep.target").strip() == "masked":
        return True
    if "GNOME" not in os.environ.get("XDG_CURRENT_DESKTOP", "").split(":"):
        return False
    setting = ("org.gnome.settings-daemon.plugins.power", "sleep-inactive-ac-type")
    return programs.output("gsettings", "get", *setting).strip() == "'nothing'"
