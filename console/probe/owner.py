"""Root acts as a home's owner, in a child that gives up root first: an agent's links and programs must not reach it."""

import os
import pwd
import subprocess
import sys
from contextlib import suppress

import msgspec

from console.host.host import this_host
from console.model.action import Outcome, Result
from console.model.encoding import as_json
from console.model.settings import Target
from console.model.text import masked, safe_line
from console.probe.interface import Order, Progress
from console.probe.reader import HomeReader

# The owner may not be allowed to read our installation, so whatever an action imports late is loaded first.
_PRELOAD = (
    "console.actions.handlers", "console.config.discovery", "cronsim", "psutil", "yaml", "zoneinfo", "urllib.request",
    "encodings.idna", "encodings.utf_8_sig", "encodings.utf_16", "encodings.utf_16_le", "encodings.utf_16_be",
    "encodings.utf_32", "encodings.utf_32_le", "encodings.utf_32_be", "console.model.secrets",
)  # fmt: skip


def become_owner(home: str) -> None:
    """Does nothing unless we are root and the home is someone else's."""
    info = os.stat(home)
    if os.geteuid() or not info.st_uid:
        return
    for module in _PRELOAD:
        __import__(module)
    name = str(info.st_uid)
    group = info.st_gid
    login = os.path.dirname(home)
    with suppress(KeyError):
        name, _, _, group, _, login, _ = pwd.getpwuid(info.st_uid)
    kept = {key: os.environ[key] for key in ("PATH", "LANG", "TERM", "TZ") if key in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=login, USER=name, LOGNAME=name)
    os.chdir("/")
    os.initgroups(name, group)
    os.setgid(group)
    os.setuid(info.st_uid)


def perform_as_owner(target: Target, order: Order, progress: Progress) -> Outcome:
    pipes = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdin=pipes, stdout=pipes, stderr=subprocess.STDOUT
    ) as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(as_json((target, order)))
            child.stdin.close()
        said = b""
        for said in child.stdout:
            with suppress(msgspec.DecodeError):
                if isinstance(reply := msgspec.json.decode(said, type=Outcome | float), Outcome):
                    return reply
                progress(reply)
    last_line = masked(safe_line(said.decode(errors="replace")))
    return Outcome(f"acting as the home's owner gave no answer: {last_line}", Result.UNKNOWN)


def _say(reply: Outcome | float) -> None:
    sys.stdout.buffer.write(as_json(reply) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    _target, _order = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[Target, Order])
    become_owner(_target.home)
    _say(HomeReader(_target, this_host()).perform(_order, _say))
