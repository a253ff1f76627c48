"""The probe that runs as another user or on another host. Whatever it does, it costs only its own agents."""

import itertools
import os
import selectors
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from console.host.files import reason
from console.model.action import Outcome, Request, Result, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.observation import Blindness
from console.model.settings import AgentSettings, Target
from console.model.text import masked, safe_line
from console.probe import protocol
from console.probe.clock import shifted
from console.probe.interface import Deliver, Progress, Update
from console.probe.protocol import Do, Done, Heartbeat, Hello, Seen, Watch, Working
from console.probe.reader import blinded
from console.probe.route import command_for

FIRST_ANSWER = 12
LONGEST_BACK_OFF = 30
_NOISE = 20  # lines that a login script may print before the hello
_SKEW_STEP = 2  # smaller differences are the network's delay
_LOST = Outcome(
    "the connection was lost before the reply, so it may or may not have been done; look first", Result.UNKNOWN
)


class RemoteProbe:
    def __init__(self, route: AgentSettings, targets: list[Target], *, read_only: bool) -> None:
        self.notice = ""
        self.hello: Hello | None = None  # set while connected
        self._route, self._targets, self._read_only = route, targets, read_only
        self._where = " on ".join(filter(None, (route.user, route.host)))
        self._closed = threading.Event()
        self._child: subprocess.Popen[bytes] | None = None
        self._outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: dict[int, SimpleQueue[Outcome | float]] = {}
        self._numbers = itertools.count(1)
        self._seen: dict[str, Seen] = {}
        self._skew = 0.0
        self._errors = b""
        self._greeted = False
        self._deliver: Deliver = lambda _: None

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        self._deliver = deliver
        threading.Thread(target=self._keep_connected, args=(follow,), name="remote", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._hang_up()

    def perform(self, home: str, member: str, request: Request, progress: Progress) -> Outcome:
        number = next(self._numbers)
        replies = self._replies[number] = SimpleQueue()
        try:
            if self.hello is None:
                return refused(f"the probe for {self._where} is not connected, so nothing was done")
            self._outgoing.put(protocol.encode(shifted(Do(number, home, request, member), self._skew)))
            patience = 3700 if request.action == Action.STEWARD else 90  # a mop can take an hour
            while not isinstance(reply := replies.get(timeout=patience), Outcome):
                progress(reply)
        except Empty:
            reply = _LOST
        finally:
            del self._replies[number]
        return refused("the connection was lost before the reply") if reply is _LOST and not request.writes else reply

    def _keep_connected(self, follow: bool) -> None:
        pause = 1.0
        while not self._closed.is_set():
            began = time.monotonic()
            why = self._converse(follow, read_only=self._read_only)
            if "sudo:" in why and not self._read_only and not self._greeted:  # only the read-only grant may be there
                later = self._converse(follow, read_only=True)
                why = later if self._greeted else why
            if self._closed.is_set():
                return
            blindness = Blindness(f"The probe for {self._where} {why}", unreachable=True)
            for target in self._targets:
                known = self._seen[target.home].agents if target.home in self._seen else None
                self._deliver(Update(target.home, blinded(target.home, known, blindness)))
            pause = 1 if time.monotonic() - began > 2 * LONGEST_BACK_OFF else pause
            if not follow or self._closed.wait(pause):
                return
            pause = min(pause * 2, LONGEST_BACK_OFF)

    def _converse(self, follow: bool, *, read_only: bool) -> str:
        """One connection, from start to end. Returns why it ended."""
        command = command_for(self._route, "probe", *(("--read-only",) if read_only else ()))
        self._errors, self._greeted, self._outgoing, pipe = b"", False, SimpleQueue(), subprocess.PIPE
        try:
            # A session of its own, so that neither ssh nor sudo can prompt on the console's terminal.
            child = self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", start_new_session=True
            )
        except OSError as error:
            return f"could not be started: {command[0]}: {reason(error)}"
        threading.Thread(target=_feed, args=(child, self._outgoing), daemon=True).start()
        self._outgoing.put(protocol.encode(Watch(protocol.VERSION, tuple(self._targets), follow)))
        try:
            self._listen(child)
            said = masked(safe_line(self._errors.decode(errors="replace").strip().rpartition("\n")[2]))
            why = ("closed the connection" if self._greeted else "did not start") + (said and f": {said}")
        except Refusal as error:
            why = str(error)
        except Exception as error:  # whatever it sent, its agents must go to `unknown`, not stay as they were
            why = f"sent something garbled ({safe_line(str(error), 100)})"
        self.hello = None
        self._hang_up()
        for stream in (child.stdout, child.stderr):
            assert stream
            stream.close()
        for replies in list(self._replies.values()):
            replies.put(_LOST)
        return why

    def _hang_up(self) -> None:
        self._outgoing.put(None)
        if child := self._child:
            with suppress(OSError):  # sudo is not ours to signal; the end of its stdin stops the probe
                child.terminate()

    def _listen(self, child: subprocess.Popen[bytes]) -> None:
        unheard, began = {target.home for target in self._targets}, time.monotonic()
        for count, data in enumerate(self._lines(child)):
            if not self._greeted and not data.startswith(b"{") and count < _NOISE:
                continue
            message = protocol.decode(data)
            if isinstance(message, Hello):
                if message.protocol > protocol.VERSION:
                    raise Refusal(f"speaks a newer protocol ({message.protocol}); upgrade this engram-console")
                self.hello, self._greeted = message, True
            elif not self._greeted:
                raise ValueError("no hello came first")
            if isinstance(message, Hello | Heartbeat):
                self._set_clock(message.clock, resend=isinstance(message, Heartbeat) and not unheard)
                self.notice = (
                    f"{self._where}: {message.notice}" if isinstance(message, Heartbeat) and message.notice else ""
                )
            elif isinstance(message, Seen) and any(target.home == message.home for target in self._targets):
                self._seen[message.home] = message
                self._pass_on(message)
                unheard.discard(message.home)
            elif isinstance(message, Working | Done) and (replies := self._replies.get(message.id)):
                replies.put(shifted(message.outcome, -self._skew) if isinstance(message, Done) else message.share)
            if unheard and time.monotonic() - began > protocol.SILENCE:
                raise Refusal(f"reported nothing of a home in {protocol.SILENCE} s")

    def _set_clock(self, clock: float, *, resend: bool) -> None:
        if abs((skew := clock - time.time()) - self._skew) > _SKEW_STEP:
            self._skew = round(skew) if abs(skew) > _SKEW_STEP else 0
            for seen in self._seen.values() if resend else ():
                self._pass_on(seen)

    def _pass_on(self, seen: Seen) -> None:
        agents = tuple(replace(agent, skew=self._skew) for agent in seen.agents)
        self._deliver(shifted(Update(seen.home, agents, seen.nap), -self._skew))

    def _lines(self, child: subprocess.Popen[bytes]) -> Iterator[bytes]:
        assert child.stdout and child.stderr
        buffer, deadline = bytearray(), time.monotonic() + FIRST_ANSWER
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ)
            selector.register(child.stderr, selectors.EVENT_READ)
            while selector.get_map() and not self._closed.is_set():
                if (left := deadline - time.monotonic()) <= 0:
                    if child.stdout not in selector.get_map():
                        return
                    raise Refusal(f"has been silent for {protocol.SILENCE if self._greeted else FIRST_ANSWER} s")
                for key, _ in selector.select(left):
                    if not (data := os.read(key.fd, 1 << 16)):
                        selector.unregister(key.fileobj)
                        deadline = min(deadline, time.monotonic() + 0.5) if key.fileobj is child.stdout else deadline
                    elif key.fileobj is child.stderr:
                        self._errors = (self._errors + data)[-2000:]
                    elif len(buffer) > protocol.LONGEST_MESSAGE:
                        raise Refusal(f"sent a line of over {protocol.LONGEST_MESSAGE >> 20} MB")
                    elif b"\n" not in data:
                        buffer += data
                    else:
                        *whole, buffer = (buffer + data).split(b"\n")
                        yield from map(bytes, whole)
                        deadline = time.monotonic() + protocol.SILENCE if self._greeted else deadline


def _feed(child: subprocess.Popen[bytes], outgoing: "SimpleQueue[bytes | None]") -> None:
    """On a thread of its own, since a probe that has stopped reading would block the writer."""
    assert child.stdin
    with suppress(OSError), child.stdin:
        while data := outgoing.get():
            child.stdin.write(data)
            child.stdin.flush()
    try:
        child.wait(5)
    except subprocess.TimeoutExpired:
        with suppress(OSError):
            child.kill()
        child.wait()
