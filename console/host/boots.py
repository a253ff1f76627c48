"""The host's present boot: what tells it from the next one, and whether it is ending."""

import os
from contextlib import suppress
from functools import cache

from console.host.processes import LINUX, Processes, boot_id
from console.host.programs import output
from console.model.base import Refusal

_SYSTEMD_RUNS = "/run/systemd/system"  # a folder that is there only then


@cache
def this_boot() -> str:
    """Differs after each restart of the host. Empty if the system does not say."""
    if not LINUX:
        with suppress(Refusal):
            return output("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid").strip()
        return ""
    with suppress(PermissionError):  # a container has its host's id, and a first process of its own
        return f"{boot_id()}:{Processes().start(1) or ''}"
    return f"{boot_id()}:"


def is_going_down() -> bool | None:
    """None where there is no systemd to ask."""
    if not os.path.isdir(_SYSTEMD_RUNS):
        return None
    try:
        state = output("systemctl", "show", "--property=SystemState", "--value", timeout=2).strip()
    except Refusal:
        return None
    return state == "stopping" if state else None
