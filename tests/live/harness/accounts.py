"""A user of the scenario's machine, with a home, an environment and a tmux server."""

import json
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from tests.live.harness.isolation import PATH
from tests.live.harness.waiting import PATIENCE, eventually

SHELL = ("env", "PS1=$ ", "bash", "--norc", "--noprofile")


class Account:
    def __init__(self, name, uid, home):
        self.name, self.uid, self.home = name, uid, Path(home)
        self.env = {"HOME": str(home), "USER": name, "LOGNAME": name, "SHELL": "/bin/bash", "PATH": PATH}
        self.env |= {"LANG": "C.UTF-8", "TZ": "UTC", "TERM": "xterm-256color"}
        self.make_folder(self.home)
        self.home.chmod(0o700)

    def make_folder(self, path):
        if not path.exists():
            self.make_folder(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.uid)
        return path

    def write(self, path, text, mode=0o644):
        """Replaces a file, in one step, with one that this user owns. A relative path is in the home."""
        path = self.home / path
        staged = self.make_folder(path.parent) / f".{path.name}.new"
        staged.write_text(text)
        staged.chmod(mode)
        os.chown(staged, self.uid, self.uid)
        return staged.replace(path)

    def update_json(self, path, changes):
        path = self.home / path
        before = json.loads(path.read_text()) if path.exists() else {}
        return self.write(path, json.dumps(_merged(before, changes), indent=2))

    def run(self, *argv, stdin="", env=None):
        options = {"input": stdin, "capture_output": True, "timeout": PATIENCE}
        return subprocess.run(list(map(str, argv)), **self._process_options(env), **options)

    def must(self, *argv, **options):
        """Runs a command that has to succeed, and returns its output."""
        done = self.run(*argv, **options)
        assert done.returncode == 0, f"{shlex.join(done.args)}: {done.stdout}{done.stderr}"
        return done.stdout

    def start(self, *argv, env=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(list(map(str, argv)), **self._process_options(env), **options)

    def tmux(self, *arguments):
        return self.must("tmux", "-u", "-f", "/dev/null", *arguments)

    def open_pane(self, session, cwd=None, env=None, size=(120, 40)):
        """A shell, in a new session of this user's default tmux server."""
        variables = [f"-e{name}={value}" for name, value in (env or {}).items()]
        where = ["-s", session, "-c", cwd or self.home, "-x", size[0], "-y", size[1]]
        pane = Pane(self, self.tmux("new-session", "-d", "-P", "-F#{pane_id}", *where, *variables, *SHELL).strip())
        pane.wait_for("$")
        return pane

    def _process_options(self, env):
        identity = {"user": self.uid, "group": self.uid, "extra_groups": []} if self.uid else {}
        return identity | {"env": self.env | (env or {}), "cwd": self.home, "encoding": "utf-8", "errors": "replace"}


class Pane:
    def __init__(self, account, pane_id):
        self.account, self.id = account, pane_id

    def text(self, escapes=False):
        return self.account.tmux("capture-pane", "-ep" if escapes else "-p", "-t", self.id)

    def shows(self, wanted):
        """Whether a string, or a compiled pattern, is on the screen."""
        return wanted.search(self.text()) if isinstance(wanted, re.Pattern) else wanted in self.text()

    def wait_for(self, wanted, seconds=PATIENCE):
        return eventually(lambda: self.shows(wanted), f"{wanted!r} in pane {self.id}", seconds)

    def wait_until_gone(self, unwanted, seconds=PATIENCE):
        eventually(lambda: not self.shows(unwanted), f"{unwanted!r} to leave pane {self.id}", seconds)

    def press(self, *keys):
        """Presses keys, by tmux's names for them: `r`, `Enter`, `Escape`, `C-c`."""
        for key in keys:
            self.account.tmux("send-keys", "-t", self.id, key)
            time.sleep(0.1)  # keys that arrive together read as a paste, or as Alt with a key

    def type(self, text):
        """Types text, with no Enter."""
        self.account.tmux("send-keys", "-t", self.id, "-H", *(f"{byte:x}" for byte in text.encode()))

    def run(self, *argv):
        """Types a command at the pane's shell."""
        self.type(shlex.join(map(str, argv)) + "\r")


def _merged(before, changes):
    if isinstance(before, dict) and isinstance(changes, dict):
        return before | {key: _merged(before.get(key), value) for key, value in changes.items()}
    return changes
