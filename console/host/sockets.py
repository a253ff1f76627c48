"""Lines of JSON on a private Unix socket. A hook imports this, so it uses only modules that are quick to load."""

import json
import os
import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from console.host.small_files import as_object

PATIENCE = 3  # seconds, for each step of a conversation
_LONGEST_LINE = 64 << 20
_MACOS_PEER_PID = (0, 2)  # SOL_LOCAL and LOCAL_PEERPID, which Python does not name


@contextmanager
def _address(path: str) -> Iterator[str]:
    """A socket's address holds only about 100 bytes, so on Linux its folder is named by a descriptor."""
    if sys.platform != "linux":
        yield path
        return
    folder, name = os.path.split(path)
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


@contextmanager
def listening(path: str) -> Iterator[socket.socket]:
    """The socket gets its name only once it is private and takes calls. The caller removes it. Raises OSError."""
    folder, name = os.path.split(path)
    staged = f"{folder}/.{name}"
    with socket.socket(socket.AF_UNIX) as server:
        with _address(staged) as address:
            server.bind(address)
        os.chmod(staged, 0o600)
        server.listen()
        os.rename(staged, path)
        yield server


@contextmanager
def connected(path: str) -> Iterator[socket.socket]:
    """Raises OSError, which is ConnectionRefusedError if the listener has died. It follows no link to a socket."""
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise OSError(0, "not a socket")
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(PATIENCE)
        with _address(path) as address:
            line.connect(address)
        yield line


def send(line: socket.socket, message: dict[str, object]) -> None:
    line.sendall(json.dumps(message).encode() + b"\n")


def receive(line: socket.socket) -> dict[str, object]:
    """Empty if the other side hung up, or sent anything else. The two sides take turns, so nothing follows the line."""
    with line.makefile("rb") as reader:
        return as_object(reader.readline(_LONGEST_LINE))


def peer_pid(line: socket.socket) -> int:
    """The kernel's word on who connected. It is 0 for a process outside our PID namespace."""
    if sys.platform == "linux":
        credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int.from_bytes(credentials[:4], sys.byteorder)
    return line.getsockopt(*_MACOS_PEER_PID)
