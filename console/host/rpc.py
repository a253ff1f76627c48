"""JSON-RPC in WebSocket frames, on a Unix socket. Every failure is a Refusal that names the peer."""

import json
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from console.host.files import MEGABYTE, Document, as_dict, json_object, reason
from console.model.base import Refusal
from console.model.text import safe_line

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection


class NoAnswer(Refusal):
    """A request was sent, so the peer may have acted on it."""


class Rpc:
    def __init__(self, socket: "ClientConnection", peer: str, patience: float) -> None:
        self._socket = socket
        self._peer = peer
        self._patience = patience
        self._calls = 0
        self._unasked: deque[Document] = deque()

    def call(self, method: str, **params: object) -> Document:
        self._calls += 1
        self._send({"id": self._calls, "method": method, "params": params})
        deadline = time.monotonic() + self._patience
        while message := self._receive(deadline):
            if "method" in message:
                self._unasked.append(message)
            elif message.get("id") == self._calls:
                return self._result(method, message)
        raise NoAnswer(f"{self._peer} gave no answer to {method} in {self._patience:g} s")

    def notify(self, method: str) -> None:
        self._send({"method": method})

    def reply(self, request_id: object, result: Document) -> None:
        self._send({"id": request_id, "result": result})

    def unasked(self, seconds: float) -> Iterator[Document]:
        """The peer's own requests and notifications: those that have come, and those that come in this time."""
        while self._unasked:
            yield self._unasked.popleft()
        deadline = time.monotonic() + seconds
        while message := self._receive(deadline):
            yield message

    def not_understood(self, what: str) -> Refusal:
        return Refusal(f"{self._peer} sent {what} that we do not understand; it may be a newer version than we know")

    def _result(self, method: str, answer: Document) -> Document:
        if "error" in answer:
            why = safe_line(as_dict(answer["error"]).get("message"), 300) or "it gave no reason"
            raise Refusal(f"{self._peer} refused {method}: {why}")
        result = answer.get("result")
        if not isinstance(result, dict):
            raise self.not_understood(f"an answer to {method}")
        return result

    def _send(self, message: Document) -> None:
        from websockets.exceptions import WebSocketException

        try:
            self._socket.send(json.dumps(message))
        except (OSError, WebSocketException):
            raise Refusal(f"{self._peer} closed the connection") from None

    def _receive(self, deadline: float) -> Document | None:
        from websockets.exceptions import WebSocketException

        left = deadline - time.monotonic()
        if left <= 0:
            return None
        try:
            frame = self._socket.recv(left)
            return json_object(frame if isinstance(frame, str) else frame.decode())
        except TimeoutError:
            return None
        except (OSError, WebSocketException):
            raise NoAnswer(f"{self._peer} closed the connection") from None
        except (ValueError, RecursionError):
            raise self.not_understood("a message") from None


@contextmanager
def connected(path: str, peer: str, patience: float) -> Iterator[Rpc]:
    from websockets.exceptions import WebSocketException
    from websockets.sync.client import unix_connect

    with ExitStack() as stack:
        try:
            connection = unix_connect(
                os.path.realpath(path),  # a link's own path may be too long for a socket
                compression=None,
                open_timeout=patience,
                close_timeout=0.2,
                ping_interval=None,
                max_size=64 * MEGABYTE,
                max_queue=None,
            )
            socket = stack.enter_context(connection)
        except (OSError, WebSocketException) as error:
            raise Refusal(f"{peer} cannot be reached: {reason(error)}") from None
        yield Rpc(socket, peer, patience)
