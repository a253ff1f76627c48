"""The host on which agents run: its clock, processes, terminals, systemd, users and servers."""

import time
from collections.abc import Callable
from typing import NamedTuple

from console.host import web
from console.host.owners import Owner, owner_of
from console.host.panes import Panes
from console.host.processes import Processes
from console.host.units import Units


class Host(NamedTuple):
    now: Callable[[], float]
    processes: Processes
    panes: Panes
    units: Units
    owner: Callable[[str], Owner]  # of a home
    get: web.Get


def this_host() -> Host:
    return Host(time.time, Processes(), Panes(), Units(), owner_of, web.get)
