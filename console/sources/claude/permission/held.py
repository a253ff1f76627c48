"""Finding the requests that our hooks hold for a client."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from console.host import sockets
from console.host.files import Look, raise_if_out_of_resources
from console.model.base import Frozen
from console.model.session import Activity, Client
from console.sources.claude.folders import root_of_entry, socket_folder


class Greeting(Frozen, frozen=True):
    """What a hook sends to whoever connects."""

    id: str
    since: float
    request: dict[str, Any]  # the hook's input
    answers: dict[str, str]  # to the earlier parts of a question


class Held(NamedTuple):
    socket: str
    greeting: Greeting


def held_for(client: Client, look: Look | None = None) -> list[Held]:
    """The oldest first. Only the client's own user, and root, can see any."""
    if client.activity is not Activity.WAITING:
        return []
    folder = socket_folder(root_of_entry(client.path))
    prefix = f"{client.pid}-"
    if look:
        look.watch(f"{folder}/{prefix}")
    names: list[str] = []
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if name.startswith(prefix)]
    found = (_greeted(f"{folder}/{name}") for name in names)
    return sorted(filter(None, found), key=lambda held: held.greeting.since)


def _greeted(path: str) -> Held | None:
    try:
        with sockets.connected(path) as line:
            return Held(path, msgspec.convert(sockets.receive(line), Greeting))
    except (OSError, msgspec.ValidationError) as error:
        raise_if_out_of_resources(error)
        return None
