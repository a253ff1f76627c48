"""The far side of a probe: this host's local probe, spoken over stdin and stdout."""

import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from console.host import background
from console.host.host import this_host
from console.host.pauses import running_time
from console.model.action import Outcome, Result, refused
from console.model.settings import Target
from console.probe import protocol
from console.probe.interface import Order, Update
from console.probe.local import LocalProbe
from console.probe.protocol import Do, Done, Heartbeat, Hello, Message, Seen, Watch, Working

STALLED_AFTER = 20


class _Numbered(msgspec.Struct):
    id: int


class Server:
    def __init__(self, output: BinaryIO, *, read_only: bool) -> None:
        self._output = output
        self._read_only = read_only
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._probe: LocalProbe | None = None
        self._homes: list[str] = []
        self._writing: list[Future[Outcome]] = []

    def _say(self, message: Message) -> None:
        data = protocol.encode(message)
        with self._lock, suppress(OSError, ValueError):  # the other side has gone; stdin will end too
            self._output.write(data)
            self._output.flush()

    def _beat(self) -> None:
        """A probe that has stopped looking falls silent, so the console gives it up and starts another."""
        while not self._closed.wait(protocol.HEARTBEAT):
            probe = self._probe
            if probe is None or not self._homes:
                self._say(Heartbeat(time.time()))
                continue
            checked = min(map(probe.checked, self._homes))
            if running_time() - checked.running < STALLED_AFTER:
                notices = [probe.notice, *background.failures()]
                now = time.time()
                self._say(Heartbeat(now, "; ".join(filter(None, notices)), round(now - checked.at, 1)))

    def serve(self, requests: BinaryIO) -> None:
        """Until stdin ends. An action that has begun is always finished."""
        self._say(Hello(protocol.VERSION, time.time(), self._read_only))
        background.keep_running("sending heartbeats", self._beat, self._closed)
        try:
            while data := requests.readline(protocol.LONGEST_MESSAGE):
                self._handle(data)
        finally:
            wait(self._writing)
            self._closed.set()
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
            acting = background.run_once("acting on an agent", lambda: self._answer(message))
            if message.request.writes:
                self._writing = [each for each in self._writing if not each.done()] + [acting]
        elif self._probe is None and message.protocol == protocol.VERSION:  # any other console hangs up at our hello
            self._probe = LocalProbe(list(map(self._allowed, message.homes)), this_host())
            self._homes = [target.home for target in message.homes]
            self._probe.start(self._pass_on, follow=message.follow)

    def _pass_on(self, update: Update) -> None:
        self._say(Seen(update.home, update.agents, update.host_sleep, update.at, update.sessions))

    def _allowed(self, target: Target) -> Target:
        """A read-only grant must not let its holder run a program, or send a file anywhere, as the agent."""
        if not self._read_only:
            return target
        return replace(target, steward=replace(target.steward, program=(), token_file=None))

    def _answer(self, do: Do) -> Outcome:
        outcome = Outcome("the probe failed, so it may or may not have been done; look first", Result.UNKNOWN)
        try:
            outcome = self._act(do)
        finally:
            self._say(Done(do.id, outcome))
        return outcome

    def _act(self, do: Do) -> Outcome:
        if self._read_only and do.request.writes:
            return refused("this probe is read-only")
        if self._probe is None:
            return refused("this probe does not watch that home")
        order = Order(do.member, do.request, do.inputs, do.callers_sessions)
        return self._probe.perform(do.home, order, lambda share: self._say(Working(do.id, share)))
