"""The host on which agents run: its clock, its processes, its terminals and its systemd."""

import time
from collections.abc import Callable
from typing import NamedTuple

from console.sources.panes import Panes
from console.sources.processes import Processes
from console.sources.units import Units


class Host(NamedTuple):
    now: Callable[[], float]
    processes: Processes
    panes: Panes
    units: Units


def this_host() -> Host:
    return Host(time.time, Processes(), Panes(), Units())
