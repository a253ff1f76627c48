"""The tmux pane in which a client runs."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from console.host.processes import LINUX
from console.host.programs import output
from console.model.base import Refusal

_FORMAT = "#{pane_id} #{pane_tty} #{pane_in_mode}#{pane_dead}#{pane_input_off}#{pane_synchronized}"
_TROUBLES = ("is in copy mode", "is dead", "has its input off", "is synchronized with others")


class Pane(NamedTuple):
    socket: str
    id: str
    trouble: str = ""  # why keys sent to it would not reach the client alone


def draft_in(screen: str) -> str | None:
    """What stands in the client's input box, or None if no box shows. Its look may change: use it only to refuse."""
    rows = screen.split("\n")
    rules = [index for index, row in enumerate(rows) if re.fullmatch("─{10,}", row.strip())]
    if len(rules) < 2 or any(row.lstrip().startswith("❯") for row in rows[rules[-1] :]):
        return None
    box = "\n".join(rows[rules[-2] + 1 : rules[-1]])
    return box[1:].strip() if box.startswith("❯") else None


def _holds_the_terminal(pid: int, terminal: str) -> bool:
    if not LINUX:
        group, foreground = output("ps", "-o", "pgid=,tpgid=", "-p", str(pid)).split()
        return group == foreground
    with open(f"/proc/{pid}/stat", "rb") as file:
        fields = file.read().rpartition(b")")[2].split()
    return fields[0] != b"T" and fields[2] == fields[5] and os.readlink(f"/proc/{pid}/fd/0") in (terminal, "/dev/tty")


class Panes:
    """This host's tmux servers. The demo puts simulated ones in their place. Each method raises Refusal."""

    def find(self, pid: int) -> Pane:
        """Matched by the client's terminal: a name, or an inherited TMUX_PANE, can point at another agent's."""
        import psutil

        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            terminal, socket = (
                self._terminal(pid) or process.terminal(),
                process.environ().get("TMUX", "").rsplit(",", 2)[0],
            )
            socket = socket or f"{os.environ.get('TMUX_TMPDIR', '/tmp')}/tmux-{os.geteuid()}/default"
            rows = self.run(socket, "list-panes", "-a", "-F", _FORMAT) if terminal and os.path.exists(socket) else ""
            for name, tty, flags in (row.split(" ") for row in rows.splitlines() if row.count(" ") == 2):
                if tty == terminal:
                    troubles = [trouble for flag, trouble in zip(flags, _TROUBLES, strict=False) if flag != "0"]
                    troubles += [] if _holds_the_terminal(pid, tty) else ["has another program in the foreground"]
                    return Pane(socket, name, troubles[0] if troubles else "")
        raise Refusal(f"its client (pid {pid}) is not in a tmux pane that we can reach")

    @staticmethod
    def _terminal(pid: int) -> str | None:
        """psutil knows only the terminals that existed when it first looked."""
        if LINUX:
            with open(f"/proc/{pid}/stat", "rb") as file:
                device = int(file.read().rpartition(b")")[2].split()[4])
            if os.major(device) == 136:
                return f"/dev/pts/{os.minor(device)}"
        return None

    def screen(self, pane: Pane) -> str:
        return self.run(pane.socket, "capture-pane", "-p", "-t", pane.id)

    def attach_command(self, pane: Pane) -> tuple[str, ...]:
        inside = os.environ.get("TMUX", "").rsplit(",", 2)[0] == pane.socket
        return ("tmux", "-S", pane.socket, "switch-client" if inside else "attach-session", "-t", pane.id)

    def run(self, socket: str, *arguments: str) -> str:
        return output("tmux", "-u", "-S", socket, *arguments)
