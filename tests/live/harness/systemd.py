"""A real systemd user manager for a throwaway user, with no system manager or bus above it."""

import os
import subprocess
import uuid
from pathlib import Path

from tests.live.harness.isolation import SCRATCH
from tests.live.harness.waiting import eventually

# Joins the cgroup, makes it the root of all that the manager can see, and becomes the user.
_START = """
echo $$ > "$1/cgroup.procs" && exec unshare --cgroup --mount sh -c '
    umount --recursive --lazy /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
    exec setpriv --reuid "$0" --regid "$0" --clear-groups /lib/systemd/systemd --user' "$2"
"""


class UserManager:
    def __init__(self, account):
        self.account = account
        self.units = account.home / ".config/systemd/user"
        self._log = SCRATCH / f"systemd-{account.name}.log"

    def __enter__(self):
        account = self.account
        Path("/run/systemd/system").mkdir(parents=True, exist_ok=True)  # by this, systemd knows that it booted the host
        Path("/run/user").mkdir(exist_ok=True)
        runtime = account.make_folder(Path(f"/run/user/{account.uid}"))
        runtime.chmod(0o700)
        account.env["XDG_RUNTIME_DIR"] = str(runtime)
        self._cgroup = account.make_folder(_own_cgroup() / f"engram-console-live-{uuid.uuid4().hex}")
        for path in self._cgroup.iterdir():
            os.chown(path, account.uid, account.uid)
        with self._log.open("w") as log:
            command = ["sh", "-c", _START, "sh", self._cgroup, str(account.uid)]
            env = account.env | {"SYSTEMD_LOG_TARGET": "console"}
            self._process = subprocess.Popen(
                command, env=env, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self

    def __exit__(self, *_):
        """A cgroup outlives the namespaces, so it is emptied and removed here."""
        (self._cgroup / "cgroup.kill").write_text("1")
        self._process.wait()
        eventually(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text(), "the cgroup to empty")
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(folder)

    def wait_until_ready(self):
        def ready():
            assert self._process.poll() is None, self._log.read_text()
            return self.account.run("systemctl", "--user", "is-active", "default.target").returncode == 0

        eventually(ready, "the user manager")

    def systemctl(self, *arguments):
        return self.account.must("systemctl", "--user", *arguments)

    def show(self, unit, name):
        """One property of a unit: `show(TIMER, "ActiveState")`."""
        return self.systemctl("show", "--value", f"--property={name}", unit).strip()

    def write_unit(self, name, text):
        """Writes a unit or a drop-in, and reloads."""
        self.account.write(self.units / name, text)
        self.systemctl("daemon-reload")

    def describe(self):
        listing = self.account.run("systemctl", "--user", "list-units", "--all", "--type=service,timer", "--no-legend")
        return (
            listing.stdout
            + self.account.run("systemctl", "--user", "list-timers", "--all").stdout
            + self._log.read_text()
        )


def _own_cgroup():
    """The folder of the cgroup that we are in, on a mount that we may write."""
    top = SCRATCH / "cgroup"
    if not top.exists():
        top.mkdir()
        # In a new cgroup namespace the mount starts at our own cgroup, and cannot change the machine's mount options.
        subprocess.run(["unshare", "--cgroup", "mount", "--no-mtab", "-t", "cgroup2", "cgroup2", top], check=True)
    return top
