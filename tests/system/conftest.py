"""Throwaway users, a sudo rule and an sshd on loopback. Everything made here is removed again."""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.builders import Agent, eventually

CHECKOUT = Path(__file__).parents[2]


def must(*argv):
    subprocess.run(list(map(str, argv)), check=True, cwd="/", stdout=subprocess.DEVNULL, umask=0o022)


class Machine:
    def __init__(self, stack):
        self._stack = stack
        self.root = Path(tempfile.mkdtemp(prefix="engram-console-system-", dir="/var/tmp"))
        stack.callback(shutil.rmtree, self.root)
        self.root.chmod(0o755)
        self.program = self.root / "venv/bin/engram-console"
        must("/usr/bin/python3", "-m", "venv", self.root / "venv")  # an interpreter that every user may run
        must(
            self.root / "venv/bin/pip", "install", "--quiet", "-c", CHECKOUT / "constraints.txt", f"{CHECKOUT}[alerts]"
        )
        try:
            grp.getgrnam("agents")
        except KeyError:
            must("groupadd", "agents")
            stack.callback(must, "groupdel", "agents")
        self.operator = self._user("operator")
        self.ada, self.wren = (self._user(f"agent-{name}", "--groups", "agents") for name in ("ada", "wren"))
        self.sudoers = Path(f"/etc/sudoers.d/engram-console-test-{os.getpid()}")
        stack.callback(self.sudoers.unlink, missing_ok=True)
        self._start_sshd()

    def _user(self, name, *more):
        home, name = self.root / name, f"{name}-t{os.getpid()}"
        must("useradd", "--create-home", "--home-dir", home, "--password", "*", "--shell", "/bin/sh", *more, name)
        self._stack.callback(subprocess.run, ["userdel", "--force", name], stderr=subprocess.DEVNULL)
        home.chmod(0o700)
        return pwd.getpwnam(name)

    def _start_sshd(self):
        ssh = Path(self.operator.pw_dir, ".ssh")
        ssh.mkdir(0o700)
        for key in (self.root / "host-key", ssh / "id_ed25519"):
            must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        shutil.copy(ssh / "id_ed25519.pub", self.root / "authorized")
        (self.root / "authorized").chmod(0o644)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (ssh / "known_hosts").write_text(f"[127.0.0.1]:{port} {(self.root / 'host-key.pub').read_text()}")
        hosts = {"as-wren": self.wren.pw_name, "as-operator": self.operator.pw_name}
        (ssh / "config").write_text(
            "".join(f"Host {host}\n HostName 127.0.0.1\n Port {port}\n User {user}\n" for host, user in hosts.items())
        )
        self.give(self.operator)
        options = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": self.root / "host-key",
            "PidFile": "none",
            "StrictModes": "no",
        }
        options |= {
            "AuthorizedKeysFile": self.root / "authorized",
            "AllowUsers": " ".join(hosts.values()),
            "PasswordAuthentication": "no",
        }
        (self.root / "sshd.conf").write_text("".join(f"{key} {value}\n" for key, value in options.items()))
        if not os.path.isdir("/run/sshd"):
            os.mkdir("/run/sshd", 0o755)
            self._stack.callback(os.rmdir, "/run/sshd")
        self.sshd = self._stack.enter_context(subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", self.root / "sshd.conf"]))
        self._stack.callback(self.sshd.terminate)

        def listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        eventually(listening)

    def give(self, user):
        """Makes everything in a user's home theirs, and theirs alone."""
        must("chown", "-R", f"{user.pw_uid}:{user.pw_gid}", user.pw_dir)
        must("chmod", "-R", "go=", user.pw_dir)

    def allow(self, *rules):
        self.sudoers.write_text("".join(f"{rule}\n" for rule in rules))
        self.sudoers.chmod(0o440)

    def as_user(self, user):
        environment = {"HOME": user.pw_dir, "USER": user.pw_name, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "env": environment, "cwd": "/"}

    def run(self, *arguments):
        """A command of the unprivileged operator's."""
        command = [self.program, *map(str, arguments)]
        return subprocess.run(
            command, input="", capture_output=True, text=True, timeout=60, **self.as_user(self.operator)
        )

    def configure(self, text):
        """Where there are entries, discovery is off: it would find the same agents again, through sudo."""
        if "[[agents]]" in text:
            text = f"discover = false\n{text}"
        path = Path(self.operator.pw_dir, ".config/engram-console/config.toml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self.give(self.operator)


@pytest.fixture(scope="session")
def machine():
    assert os.geteuid() == 0, "these tests make users and sudo rules, so they need root on a disposable machine"
    with ExitStack() as stack:
        yield Machine(stack)


@pytest.fixture
def seats(machine, spawn):
    """ada, reached through sudo, and wren, through ssh: two healthy loops in 0700 homes."""
    made = []
    for user, name in ((machine.ada, "ada"), (machine.wren, "wren"), (machine.operator, None)):
        for folder in (".engram", ".claude", ".local", ".config"):
            shutil.rmtree(Path(user.pw_dir, folder), ignore_errors=True)
        if name:
            made.append(Agent(Path(user.pw_dir), lambda user=user: spawn(**machine.as_user(user)), name=name).healthy())
            machine.give(user)
    machine.allow(
        f"{machine.operator.pw_name} ALL=({machine.ada.pw_name}) NOPASSWD: {machine.program} probe, {machine.program} probe *"
    )
    routes = (f'user = "{machine.ada.pw_name}"', f'host = "as-wren"\nprobe = ["{machine.program}"]')
    machine.agents = "".join(f"[[agents]]\n{route}\n" for route in routes)
    machine.configure(machine.agents)
    return made
