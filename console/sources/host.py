"""The host on which agents run: its clock, its processes and its terminals."""

import time
from collections.abc import Callable
from typing import NamedTuple

from console.sources.panes import Panes
from console.sources.processes import Processes


class Host(NamedTuple):
    now: Callable[[], float]
    processes: Processes
    panes: Panes


def this_host() -> Host:
    return Host(time.time, Processes(), Panes())
