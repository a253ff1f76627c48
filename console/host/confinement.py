"""What holds this process in, apart from its environment. A process that takes its place must be held as tightly."""

import os
import resource
from contextlib import suppress

from console.model.base import Frozen

_NAMESPACES = ("mnt", "net", "pid", "user")
_RESOURCES = ("RLIMIT_AS", "RLIMIT_CPU", "RLIMIT_DATA", "RLIMIT_FSIZE", "RLIMIT_NPROC")


class Confinement(Frozen, frozen=True):
    """It is stored, so fields are only ever added."""

    barriers: tuple[str, ...] = ()  # such as a sandbox makes
    grants: tuple[str, ...] = ()  # its user, its groups and its capabilities
    umask: int = 0
    niceness: int = 0
    limits: dict[str, int] = {}  # of each resource that has one


def _status() -> dict[str, str]:
    """Empty where there is no /proc."""
    with suppress(OSError), open("/proc/self/status", errors="replace") as file:
        return {name: value.strip() for name, _, value in (line.partition(":") for line in file)}
    return {}


def _barriers(status: dict[str, str]) -> tuple[str, ...]:
    found = [name for name in ("NoNewPrivs", "Seccomp") if status.get(name, "0") != "0"]
    for namespace in _NAMESPACES:
        with suppress(OSError):
            found.append(f"the namespace {os.readlink(f'/proc/self/ns/{namespace}')}")
    return (*found, f"the root folder {os.stat('/').st_ino}")


def _grants(status: dict[str, str]) -> tuple[str, ...]:
    groups = [f"group {number}" for number in sorted({os.getegid(), *os.getgroups()})]
    mask = int(status.get("CapEff", "0"), 16)
    capabilities = [f"capability {bit}" for bit in range(mask.bit_length()) if mask >> bit & 1]
    return (f"user {os.geteuid()}", *groups, *capabilities)


def own_confinement() -> Confinement:
    """Call it before any other thread runs: the umask can be read only by setting it."""
    umask = os.umask(0o077)
    os.umask(umask)
    status = _status()
    limits = {name: resource.getrlimit(getattr(resource, name))[0] for name in _RESOURCES}
    finite = {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}
    return Confinement(_barriers(status), _grants(status), umask, os.nice(0), finite)


def freedoms_beyond(had: Confinement) -> list[str]:
    """Each way in which this process is freer than that, and which it cannot give up by itself."""
    status = _status()
    barriers = _barriers(status)
    lost = [f"be without {barrier}" for barrier in had.barriers if barrier not in barriers]
    gained = [f"gain {grant}" for grant in _grants(status) if grant not in had.grants]
    return lost + gained


def take_on(had: Confinement) -> None:
    """Gives this process that umask, and that niceness and those limits where they are the stricter."""
    os.umask(had.umask & 0o777)
    os.nice(max(had.niceness - os.nice(0), 0))
    for name in had.limits.keys() & _RESOURCES:
        number = getattr(resource, name)
        soft, _ = resource.getrlimit(number)
        if soft == resource.RLIM_INFINITY or had.limits[name] < soft:
            resource.setrlimit(number, (had.limits[name], had.limits[name]))
