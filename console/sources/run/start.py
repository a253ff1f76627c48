"""The record of a wrapper's start: enough to know its process and to start it again, and no secret."""

import os

import msgspec

from console.host.confinement import Confinement, freedoms_beyond
from console.host.files import Found, Look, json_object, saved_text
from console.host.processes import Processes, boot_id
from console.model.base import Frozen, Refusal
from console.model.run import RunPlan
from console.model.session import Life
from console.model.times import LAST_MOMENT, LONGEST
from console.sources.claude.sessions.paths import file_info
from console.sources.run.environment import KeptEnvironment
from console.sources.run.folder import START_FILE


class WrapperProcess(Frozen, frozen=True):
    pid: int
    start: str  # tells it from a later process with its pid
    domain: str  # its machine and its pid namespace
    boot: str

    def life(self, processes: Processes) -> Life:
        if processes.life(self.pid, domain=self.domain) is Life.FOREIGN:
            return Life.FOREIGN
        is_the_same = self.boot in ("", boot_id()) and processes.start(self.pid) == self.start
        return Life.ALIVE if is_the_same else Life.GONE


class RunStart(Frozen, frozen=True):
    """It is stored, so fields are only ever added."""

    name: str
    at: float
    began: float  # when the run did, which is earlier if this wrapper took the place of another
    plan: RunPlan
    is_whole: bool  # else its command held a secret, which was masked
    process: WrapperProcess
    engram_home: str  # whose presence gate it honours
    environment: KeptEnvironment
    confinement: Confinement
    tmux_socket: str = ""
    tmux_session: str = ""


def _parse(data: bytes) -> RunStart:
    start = msgspec.convert(json_object(saved_text(data)), RunStart)
    plan = start.plan
    if not (start.name and plan.command and plan.folder):
        raise ValueError("it lacks the run's name, command or folder")
    if not 0 < start.process.pid < 1 << 31:
        raise ValueError("its pid is out of range")
    times_fit = all(0 <= at < LAST_MOMENT for at in (start.at, start.began, plan.until or 0))
    if not (times_fit and 0 < plan.every <= LONGEST and 0 <= (plan.timeout or 0) <= LONGEST):
        raise ValueError("one of its times is out of range")
    return start


def read_start(look: Look, folder: str) -> Found[RunStart]:
    return look.read(f"{folder}/{START_FILE}", _parse)


def restartable(folder: str) -> RunStart:
    """The record, if this process could start its command again with no more rights. Otherwise raises Refusal."""
    path = f"{folder}/{START_FILE}"
    found = read_start(Look(0), folder)
    info = file_info(path)
    if found.value is None or info is None:
        raise Refusal(f"{path} cannot be used: {found.why}")
    start = found.value
    if info.st_uid != os.geteuid():
        raise Refusal("it is another user's run; set its user in the settings, so that we act as that user")
    if not start.is_whole:
        raise Refusal("its command may hold a secret, so it was not stored whole; keep secrets in variables or files")
    if not os.path.isdir(start.plan.folder):
        raise Refusal(f"its folder {start.plan.folder} is not there")
    if freedoms := freedoms_beyond(start.confinement):
        raise Refusal(f"a wrapper that is started from here would {freedoms[0]}, and so be freer than the last one")
    return start
