"""Starting a run: its name, its folder, and the record of its start."""

import os
import re
import shutil
import time
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from console.host.confinement import own_confinement
from console.host.files import Look
from console.host.panes import Panes, socket_in
from console.host.processes import Processes, boot_id, own_domain
from console.loop.run.logbook import Logbook, NameTaken
from console.loop.run.secrets import Secrets
from console.loop.run.wrapper import Wrapper
from console.model.base import Refusal
from console.model.run import RunPlan
from console.model.text import safe_line
from console.sources.run.environment import keep
from console.sources.run.start import RunStart, WrapperProcess, read_start

LONGEST_NAME = 60


def is_a_name(name: str) -> bool:
    """It names a folder, and stands after --agent."""
    fits = 0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()
    return fits and not re.search(r"^[.-]|[/#]", name)


def describe(name: str, plan: RunPlan, engram_home: str) -> RunStart:
    """The start of this very process."""
    now = time.time()
    pid = os.getpid()
    command = Secrets().hidden_in_command(plan.command)
    socket = socket_in(os.environ.get("TMUX", ""))
    return RunStart(
        name=name,
        at=now,
        began=now,
        plan=replace(plan, command=command),
        is_whole=command == plan.command,
        process=WrapperProcess(pid, Processes().start(pid) or "", own_domain(), boot_id()),
        engram_home=engram_home,
        environment=keep(os.environ),
        confinement=own_confinement(),
        tmux_socket=socket,
        tmux_session=Panes().session_of(socket, os.environ.get("TMUX_PANE", "")) if socket else "",
    )


def _check_program(program: str) -> None:
    if shutil.which(program):
        return
    shown = safe_line(Secrets().hidden(program), 100)
    if os.path.lexists(program) and "/" in program:
        raise Refusal(f"{shown} is not a file that may be run; see that it is executable")
    if len(program.split()) > 1:
        raise Refusal(f"there is no program called “{shown}”. No shell reads the command; for one, give: sh -c '…'")
    raise Refusal(f"there is no program called “{shown}”")


def _default_name(plan: RunPlan) -> str:
    """After its folder and its program, as in `shop-claude`."""
    words = f"{os.path.basename(plan.folder)}-{os.path.basename(plan.command[0])}"
    return re.sub(r"[^\w.-]+", "-", words)[: LONGEST_NAME - 5].strip(".-") or "run"


def _was_another_run(folder: str, plan: RunPlan) -> bool:
    """To take its place would hide how it ended."""
    start = read_start(Look(0), folder).value
    if start is None:
        return False
    return (start.plan.command, start.plan.folder) != (Secrets().hidden_in_command(plan.command), plan.folder)


def _first_free(runs: str, plan: RunPlan) -> tuple[str, Logbook]:
    stem = _default_name(plan)
    numbers = count(2)
    name = stem
    while True:
        folder = f"{runs}/{name.casefold()}"
        if not _was_another_run(folder, plan):
            with suppress(NameTaken):
                return name, Logbook(folder)
        name = f"{stem}-{next(numbers)}"


def run(runs: str, name: str | None, plan: RunPlan, engram_home: str) -> int:
    """Returns the exit status once the run is over. Raises Refusal if it cannot begin."""
    _check_program(plan.command[0])
    if name:
        logbook = Logbook(f"{runs}/{name.casefold()}")
    else:
        name, logbook = _first_free(runs, plan)
    return Wrapper(logbook, describe(name, plan, engram_home), plan).run()
