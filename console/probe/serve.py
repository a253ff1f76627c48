"""The far side of a probe: this host's local probe, spoken over stdin and stdout."""

import threading
import time
from contextlib import suppress
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from console.host.host import this_host
from console.model.action import refused
from console.model.settings import Target
from console.probe import protocol
from console.probe.local import LocalProbe
from console.probe.protocol import Do, Done, Heartbeat, Hello, Message, Seen, Watch, Working


class _Numbered(msgspec.Struct):
    id: int


class Server:
    def __init__(self, output: BinaryIO, *, read_only: bool) -> None:
        self._output, self._read_only = output, read_only
        self._lock = threading.Lock()
        self._probe: LocalProbe | None = None
        self._acting: list[threading.Thread] = []

    def _say(self, message: Message) -> None:
        with self._lock, suppress(OSError, ValueError):  # the other side has gone; stdin will end too
            self._output.write(protocol.encode(message))
            self._output.flush()

    def _beat(self) -> None:
        while True:
            time.sleep(protocol.HEARTBEAT)
            self._say(Heartbeat(time.time(), self._probe.notice if self._probe else ""))

    def serve(self, requests: BinaryIO) -> None:
        """Until stdin ends. An action that has begun is always finished."""
        self._say(Hello(protocol.VERSION, time.time(), self._read_only))
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            while data := requests.readline(protocol.LONGEST_MESSAGE):
                self._handle(data)
        finally:
            for thread in self._acting:
                thread.join()
            if self._probe:
                self._probe.close()

    def _handle(self, data: bytes) -> None:
        try:
            message = msgspec.json.decode(data, type=Watch | Do)
        except (ValueError, RecursionError):
            with suppress(ValueError, RecursionError):
                number = msgspec.json.decode(data, type=_Numbered).id
                self._say(Done(number, refused("the probe does not know that request; upgrade engram-console there")))
            return
        if isinstance(message, Do):
            thread = threading.Thread(target=self._act, args=(message,), daemon=True)
            self._acting = [each for each in self._acting if each.is_alive()] + [thread] * message.request.writes
            thread.start()
        elif self._probe is None:
            self._probe = LocalProbe(list(map(self._allowed, message.homes)), this_host())
            self._probe.start(
                lambda update: self._say(Seen(update.home, update.agents, update.nap)), follow=message.follow
            )

    def _allowed(self, target: Target) -> Target:
        """A read-only grant must not let its holder run a program, or send a file anywhere, as the agent."""
        return (
            replace(target, steward=replace(target.steward, program=(), token_file=None)) if self._read_only else target
        )

    def _act(self, do: Do) -> None:
        if self._read_only and do.request.writes:
            outcome = refused("this probe is read-only")
        elif self._probe is None:
            outcome = refused("this probe does not watch that home")
        else:
            outcome = self._probe.perform(
                do.home, do.member, do.request, lambda share: self._say(Working(do.id, share))
            )
        self._say(Done(do.id, outcome))
