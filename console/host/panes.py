"""The tmux pane in which a client runs."""

import os
import pwd
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from console.host.processes import LINUX
from console.host.programs import output
from console.model.base import Refusal

EXITED = "[the client exited with status"  # left in a pane of ours, under the client's own complaint
_FORMAT = "#{pane_id} #{pane_tty} #{pane_dead}#{pane_input_off}#{pane_synchronized} #{pane_height} #{window_panes}"
_TROUBLES = ("is dead", "has its input off", "is synchronized with others")
_PTY_MAJOR = 136
_NEW_SIZE = ("-x", "160", "-y", "60")  # so that a prompt fits whole
_LONGEST_LOAN = "600"  # seconds
_TALL = "1000"
_POSIX_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")

ControlKey = Literal["Escape", "C-u", "C-k"]


class Pane(NamedTuple):
    socket: str
    id: str
    trouble: str = ""  # why keys sent to it would not reach the client alone
    height: int = int(_TALL)
    shares_window: bool = False


class Attachment(NamedTuple):
    command: tuple[str, ...]
    way_back: str


class _Terminal(NamedTuple):
    path: str
    in_foreground: bool


def socket_in(tmux_variable: str) -> str:
    return tmux_variable.rsplit(",", 2)[0]


def default_socket() -> str:
    return f"{os.environ.get('TMUX_TMPDIR', '/tmp')}/tmux-{os.geteuid()}/default"


def _terminal_of(pid: int) -> _Terminal:
    """Not from psutil, which knows only the terminals that existed when it first looked."""
    if not LINUX:
        name, state, group, foreground = output("ps", "-o", "tty=,stat=,pgid=,tpgid=", "-p", str(pid)).split()
        return _Terminal(f"/dev/{name}", group == foreground and not state.startswith("T"))
    with open(f"/proc/{pid}/stat", encoding="ascii", errors="replace") as file:
        state, _, group, _, device, foreground, *_ = file.read().rpartition(")")[2].split()
    path = f"/dev/pts/{os.minor(int(device))}" if os.major(int(device)) == _PTY_MAJOR else ""
    reads_it = os.readlink(f"/proc/{pid}/fd/0") in (path, "/dev/tty")
    return _Terminal(path, reads_it and group == foreground and state != "T")


def _name_of_parent(pid: int) -> str:
    if not LINUX:
        import psutil

        try:
            return psutil.Process(psutil.Process(pid).ppid()).name()
        except psutil.Error:
            return ""
    with open(f"/proc/{pid}/stat", encoding="ascii", errors="replace") as file:  # psutil is slow to load
        parent = file.read().rpartition(")")[2].split()[1]
    with open(f"/proc/{parent}/comm", encoding="ascii", errors="replace") as file:
        return file.read()


def _plain_name(session: str) -> str:
    return re.sub(r"[^\w-]", "_", session)


def _login_shell() -> str:
    with suppress(KeyError):
        if os.path.basename(own := pwd.getpwuid(os.geteuid()).pw_shell) in _POSIX_SHELLS:
            return own
    return "/bin/sh"


def _set_by_profile(names: list[str]) -> list[str]:
    """Those of these variables that a login shell exports. A profile that fails would start no client either."""
    script = "".join(f"; printenv {name} | grep -q . && echo {name}" for name in map(shlex.quote, names))
    without = {name: value for name, value in os.environ.items() if name not in names}
    said = output(_login_shell(), "-l", "-c", f"echo{script}; true", timeout=10, environment=without)
    return [name for name in names if name in said.splitlines()]


def _in_login_shell(folder: str, command: tuple[str, ...]) -> tuple[str, ...]:
    """As in any new tmux window, the user's profile gives the environment. Our PATH comes after the profile's."""
    path = shlex.quote(os.environ.get("PATH", os.defpath))
    script = f'export PATH="$PATH":{path}; cd {shlex.quote(folder)} && {shlex.join(command)}'
    return (_login_shell(), "-l", "-c", f'{script}; echo "{EXITED} $?]"; sleep 10')


class Panes:
    """This host's tmux servers. The demo puts simulated ones in their place. Each method raises Refusal."""

    def can_open(self) -> bool:
        return shutil.which("tmux") is not None

    def holds(self, pid: int) -> bool:
        """Whether it runs in a pane, without asking any server: tmux starts the leader of each pane's session."""
        try:
            return _name_of_parent(os.getsid(pid)).startswith("tmux")
        except (OSError, ValueError, OverflowError):
            return False

    def find(self, pid: int) -> Pane:
        """Matched by the client's terminal: a name, or an inherited TMUX_PANE, can point at another agent's."""
        import psutil

        with suppress(psutil.Error, OSError, ValueError):
            terminal = _terminal_of(pid)
            socket = socket_in(psutil.Process(pid).environ().get("TMUX", "")) or default_socket()
            rows = self._tmux(socket, "list-panes", "-a", "-F", _FORMAT) if os.path.exists(socket) else ""
            for name, tty, flags, height, panes in (row.split(" ") for row in rows.splitlines() if row.count(" ") == 4):
                if terminal.path and tty == terminal.path:
                    troubles = [trouble for flag, trouble in zip(flags, _TROUBLES, strict=False) if flag != "0"]
                    if not terminal.in_foreground:
                        troubles.append("has another program in the foreground")
                    return Pane(socket, name, troubles[0] if troubles else "", int(height), panes != "1")
        raise Refusal(f"its client (pid {pid}) is not in a tmux pane that we can reach")

    def screen(self, pane: Pane) -> str:
        """With its colours. In copy mode, this is still what the client last drew."""
        return self._tmux(pane.socket, "capture-pane", "-e", "-p", "-t", pane.id)

    def paste(self, pane: Pane, text: str) -> None:
        """A bracketed paste is text to the client, in vim's normal mode and at a dialog too."""
        self._write(pane, text, "-p", "-r")

    def press(self, pane: Pane, key: str) -> None:
        """One printable key, or a carriage return. It goes past copy mode, so a person who reads there stays."""
        self._write(pane, key)

    def press_control(self, pane: Pane, key: ControlKey) -> None:
        """Only send-keys is sure to pass a control key on, and copy mode would take it."""
        self._tmux(pane.socket, "copy-mode", "-q", "-t", pane.id, ";", "send-keys", "-t", pane.id, key)

    def _write(self, pane: Pane, text: str, *flags: str) -> None:
        """Through stdin, so that tmux reads no key name, option or `;` in it."""
        buffer = f"engram-console-{os.urandom(6).hex()}"
        paste = ("paste-buffer", "-d", *flags, "-b", buffer, "-t", pane.id)
        self._tmux(pane.socket, "load-buffer", "-b", buffer, "-", ";", *paste, stdin=text.encode())

    @contextmanager
    def heightened(self, pane: Pane) -> Iterator[None]:
        """Makes its window very tall for a moment. One with other panes is refused, as its layout would not last."""
        panes, height = self._tmux(
            pane.socket, "display-message", "-p", "-t", pane.id, "#{window_panes} #{window_height}"
        ).split()
        if panes != "1":
            raise Refusal("the prompt is too long for its pane, which shares a window; attach to read it")
        sizing = self._tmux(pane.socket, "show-options", "-w", "-v", "-t", pane.id, "window-size").strip()
        self._tmux(pane.socket, "resize-window", "-t", pane.id, "-y", _TALL)
        try:
            yield
        finally:
            as_before = ("window-size", sizing) if sizing else ("-u", "window-size")
            restore = ("set-option", "-w", "-t", pane.id, *as_before)
            self._tmux(pane.socket, "resize-window", "-t", pane.id, "-y", height, ";", *restore)

    def attachment(self, pane: Pane) -> Attachment:
        prefix = self._tmux(pane.socket, "show-options", "-g", "-v", "prefix").strip()
        if socket_in(os.environ.get("TMUX", "")) != pane.socket:
            verb = "attach-session"
            way_back = f"press {prefix} d (from inside another tmux, {prefix} twice and then d)"
        else:
            verb = "switch-client"
            way_back = f"press {prefix} {self._key_back(pane)}"
        hint = ("display-message", "-d", "8000", f"To come back, {way_back.replace('#', '##')}.")
        return Attachment(("tmux", "-S", pane.socket, verb, "-t", pane.id, ";", *hint), way_back)

    def _key_back(self, pane: Pane) -> str:
        """tmux's default key for the last session, window or pane, whichever the switch leaves."""
        ours, theirs = (
            self._tmux(pane.socket, "display-message", "-p", "-t", each, "#{session_id} #{window_id}").split()
            for each in (os.environ.get("TMUX_PANE", ""), pane.id)
        )
        if ours == theirs:
            return ";"
        return "l" if ours[:1] == theirs[:1] else "L"

    def runnable(self, folder: str, programs: tuple[str, ...]) -> str:
        """The path of the first of these programs that `open` could run in this folder."""
        if not shutil.which("tmux"):
            raise Refusal("tmux is not installed")
        if not os.path.isdir(folder):
            raise Refusal(f"its folder {folder} is not there")
        search = os.pathsep.join((*os.get_exec_path(), os.path.expanduser("~/.local/bin")))
        for program in programs:
            name = os.path.join(folder, os.path.expanduser(program)) if "/" in program else program
            if path := shutil.which(name, path=search):
                return path
        raise Refusal(f"{programs[-1]} is not a program that can be found; give its full path in the launch setting")

    def open(self, socket: str, session: str, folder: str, command: tuple[str, ...]) -> Pane:
        """Runs a command in a new window. The session and the server are made if they are gone."""
        if not os.path.isdir(os.path.dirname(socket)):
            socket = default_socket()
            os.makedirs(os.path.dirname(socket), 0o700, exist_ok=True)
        plain_name = _plain_name(session)
        if "INVOCATION_ID" in os.environ and not self._sessions(socket):
            with suppress(Refusal):  # systemd ends all that a service started, unless it is in a scope of its own
                server = ("tmux", "-u", "-S", socket, "new-session", "-d", "-s", plain_name, *_NEW_SIZE)
                output("systemd-run", "--user", "--scope", "--quiet", *server)
        ids = self._sessions(socket)
        if known := ids.get(session) or ids.get(plain_name):
            where: tuple[str, ...] = ("new-window", "-t", f"{known}:")
        else:
            where = ("new-session", "-s", plain_name, *_NEW_SIZE)
        made = self._tmux(socket, *where, "-d", "-P", "-F", "#{pane_id}", *_in_login_shell(folder, command))
        return Pane(socket, made.strip())

    def start_in_no_pane(self, folder: str, command: tuple[str, ...]) -> None:
        """Runs a command with the environment that `open` would give it, but with no terminal. It outlives us."""
        script = f"cd {shlex.quote(folder)} && exec {shlex.join(command)}"
        detached = ("/bin/sh", "-c", '"$@" </dev/null >/dev/null 2>&1 &', "sh", _login_shell(), "-l", "-c", script)
        if "INVOCATION_ID" in os.environ:
            with suppress(Refusal):  # systemd ends all that a service started, unless it is in a scope of its own
                output("systemd-run", "--user", "--scope", "--quiet", *detached, in_new_session=True)
                return
        output(*detached, in_new_session=True)

    def lacking_in_no_pane(self, names: list[str], *, for_later: bool) -> list[str]:
        """Those of these variables that `start_in_no_pane` would not pass on; with `for_later`, in any process."""
        names = [name for name in names if for_later or name not in os.environ]
        exported = _set_by_profile(names) if names else []
        return [name for name in names if name not in exported]

    def session_of(self, socket: str, pane: str) -> str:
        """The name of the pane's session. Empty if tmux does not say."""
        with suppress(Refusal):
            return self._tmux(socket, "display-message", "-p", "-t", pane, "#{session_name}").strip()
        return ""

    def close(self, pane: Pane) -> None:
        """Only for a pane that `open` made."""
        self._tmux(pane.socket, "kill-pane", "-t", pane.id)

    def lacking(self, socket: str, session: str, names: list[str], ending: int | None = None) -> list[str]:
        """Those of these variables that `open` would not pass on.

        With `ending`, the answer is for any process that calls `open` after the process with that id has ended.
        """
        socket = socket or default_socket()
        sessions = self._sessions(socket)
        if sessions and ending is not None:
            lasting = self._sessions_outlasting(socket, ending)
            sessions = {name: number for name, number in sessions.items() if number in lasting}
        given: dict[str, bool] = {}
        if sessions:
            given = self._variables(socket, "-g")
            if known := sessions.get(session) or sessions.get(_plain_name(session)):
                given |= self._variables(socket, "-t", known)
        elif ending is None:  # a new server has our own environment
            given = {name: bool(value) for name, value in os.environ.items()}
        names = [name for name in names if not given.get(name)]
        exported = _set_by_profile(names) if names else []
        return [name for name in names if name not in exported]

    def _variables(self, socket: str, *scope: str) -> dict[str, bool]:
        """Whether each has a value. tmux puts a dash before one that it removes."""
        rows = (row.partition("=") for row in self._tmux(socket, "show-environment", *scope).splitlines())
        return {name.removeprefix("-"): bool(value) for name, _, value in rows}

    def _sessions_outlasting(self, socket: str, pid: int) -> set[str]:
        """The ids of those with a pane that stays when this process ends. A server ends with its last session."""
        import psutil

        ends_with_it = {pid}
        with suppress(psutil.Error):
            for parent in psutil.Process(pid).parents():
                if "-c" not in parent.cmdline()[1:3]:  # a shell that was given one command ends with it
                    break
                ends_with_it.add(parent.pid)
        rows = self._tmux(socket, "list-panes", "-a", "-F", "#{session_id} #{pane_pid}").splitlines()
        return {number for number, pane_pid in map(str.split, rows) if int(pane_pid) not in ends_with_it}

    @contextmanager
    def borrowed(self, command: tuple[str, ...]) -> Iterator[Pane]:
        """Runs a command in a server of our own. That ends after the block, or by itself if we are killed."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="engram-console-") as folder:
            socket = f"{folder}/tmux"
            start = ("-f", os.devnull, "new-session", "-d", "-c", "/", *_NEW_SIZE, "-P", "-F", "#{pane_id}")
            expire = ("run-shell", "-b", "-d", _LONGEST_LOAN, "-C", "kill-server")
            try:
                yield Pane(socket, self._tmux(socket, *start, *command, ";", *expire).strip())
            finally:
                with suppress(Refusal):
                    self._tmux(socket, "kill-server")

    def _sessions(self, socket: str) -> dict[str, str]:
        """Their ids, by name. There are none if no server runs."""
        with suppress(Refusal):
            rows = self._tmux(socket, "list-sessions", "-F", "#{session_id} #{session_name}").splitlines()
            return {name: number for number, _, name in (row.partition(" ") for row in rows)}
        return {}

    def _tmux(self, socket: str, *arguments: str, stdin: bytes = b"") -> str:
        return output("tmux", "-u", "-S", socket, *arguments, timeout=10, stdin=stdin)
