"""The probe that runs as another user or on another host. Whatever it does, it costs only its own agents."""

import itertools
import shlex
import threading
import time
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from console.host import background
from console.host.files import reason
from console.host.pauses import running_time
from console.model.action import Outcome, Result, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.observation import Blindness
from console.model.settings import AgentSettings, Target
from console.model.text import masked, safe_line
from console.probe import protocol
from console.probe.clock import RemoteClock, shifted
from console.probe.interface import Checked, Deliver, Order, Progress, Update
from console.probe.link import Link
from console.probe.protocol import Do, Done, Heartbeat, Hello, Seen, Watch, Working
from console.probe.reader import blinded, remembering
from console.probe.route import command_for

LONGEST_BACK_OFF = 30
_NOISE = 20  # lines that a login script may print before the hello
_LOST = Outcome(
    "the connection was lost before the reply, so it may or may not have been done; look first", Result.UNKNOWN
)


class RemoteProbe:
    def __init__(self, route: AgentSettings, targets: list[Target], *, read_only: bool) -> None:
        self.notice = ""
        self.hello: Hello | None = None  # set while connected
        self._route = route
        self._read_only = read_only
        self._targets = {target.home: target for target in targets}
        self._where = " on ".join(filter(None, (route.user, route.host)))
        self._closed = threading.Event()
        self._link: Link | None = None
        self._replies: dict[int, SimpleQueue[Outcome | float]] = {}
        self._numbers = itertools.count(1)
        self._seen: dict[str, Seen] = {}
        self._clock = RemoteClock()
        self._checked = Checked(time.time(), running_time())
        self._deliver: Deliver = lambda _: None

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        self._deliver = deliver
        background.keep_running("talking to a probe", lambda: self._keep_connected(follow), self._closed)

    def close(self) -> None:
        self._closed.set()
        if self._link:
            self._link.hang_up()

    def checked(self, home: str) -> Checked:
        return self._checked

    def perform(self, home: str, order: Order, progress: Progress) -> Outcome:
        number = next(self._numbers)
        replies = self._replies[number] = SimpleQueue()
        try:
            if self.hello is None or self._link is None:
                return refused(f"the probe for {self._where} is not connected, so nothing was done")
            do = Do(number, home, order.request, order.member, order.inputs, order.callers_sessions)
            self._link.send(protocol.encode(shifted(do, self._clock.skew)))
            patience = 3700 if order.request.action == Action.STEWARD else 90  # a mop can take an hour
            while not isinstance(reply := replies.get(timeout=patience), Outcome):
                progress(reply)
        except Empty:
            reply = _LOST
        finally:
            del self._replies[number]
        if reply is _LOST and not order.request.writes:
            return refused("the connection was lost before the reply")
        return reply

    def _keep_connected(self, follow: bool) -> None:
        pause = 1.0
        while not self._closed.is_set():
            began = time.monotonic()
            why, greeted = self._converse(follow, read_only=self._read_only)
            if self._route.user and not self._read_only and not greeted and time.monotonic() - began < 5:
                why_later, greeted = self._converse(follow, read_only=True)  # sudo may grant only this form
                why = why_later if greeted else why
            if self._closed.is_set():
                return
            self._lose_sight(Blindness(f"The probe for {self._where} {why}", unreachable=True))
            if time.monotonic() - began > 2 * LONGEST_BACK_OFF:
                pause = 1
            if not follow or self._closed.wait(pause):
                return
            pause = min(pause * 2, LONGEST_BACK_OFF)

    def _lose_sight(self, blindness: Blindness) -> None:
        for home in self._targets:
            known = self._seen[home].agents if home in self._seen else None
            self._deliver(Update(home, blinded(home, known, blindness), time.time()))

    def _converse(self, follow: bool, *, read_only: bool) -> tuple[str, bool]:
        """One connection, from start to end. Returns why it ended, and whether the probe had said hello."""
        command = command_for(self._route, "probe", *(("--read-only",) if read_only else ()))
        try:
            link = self._link = Link(command)
        except OSError as error:
            return f"could not be started: {command[0]}: {reason(error)}", False
        try:
            if self._closed.is_set():
                link.hang_up()
            link.send(protocol.encode(Watch(protocol.VERSION, self._targets_now(), follow)))
            self._listen(link)
            why = "closed the connection" if link.greeted else "did not start"
            if link.last_error:
                why += f": {link.last_error}"
        except Refusal as error:
            why = str(error)
        except Exception as error:  # whatever it sent, its agents must go to `unknown`, not stay as they were
            why = f"sent something garbled ({masked(safe_line(str(error), 100))})"
        finally:
            self.hello = None
            link.close()
            for replies in list(self._replies.values()):
                replies.put(_LOST)
        return why, link.greeted

    def _targets_now(self) -> tuple[Target, ...]:
        """A new probe is told of every agent that the last one saw, since a loop may have died while we were away."""
        return tuple(
            remembering(target, self._seen[home].agents) if home in self._seen else target
            for home, target in self._targets.items()
        )

    def _take_reply(self, message: Working | Done) -> None:
        replies = self._replies.get(message.id)
        if replies is None:  # nobody waits for it any longer
            return
        if isinstance(message, Done):
            replies.put(shifted(message.outcome, -self._clock.skew))
        else:
            replies.put(message.share)

    def _listen(self, link: Link) -> None:
        unheard = set(self._targets)
        began = running_time()
        for count, data in enumerate(link.lines()):
            if not link.greeted and not data.startswith(b"{") and count < _NOISE:
                continue
            message = protocol.decode(data)
            if isinstance(message, Hello):
                self._greet(link, message)
            elif not link.greeted:
                raise ValueError("no hello came first")
            elif isinstance(message, Heartbeat):
                self._take_heartbeat(message, all_heard=not unheard)
            elif isinstance(message, Seen) and message.home in self._targets:
                self._seen[message.home] = message
                self._pass_on(message)
                unheard.discard(message.home)
            elif isinstance(message, Working | Done):
                self._take_reply(message)
            if unheard and running_time() - began > protocol.SILENCE:
                raise Refusal(f"reported nothing of a home in {protocol.SILENCE} s")

    def _greet(self, link: Link, hello: Hello) -> None:
        if hello.protocol != protocol.VERSION:
            raise Refusal(self._how_to_upgrade(hello.protocol))
        self.hello = hello
        self.notice = ""
        link.greeted = True
        self._clock.set(hello.clock)
        self._checked = Checked(time.time(), running_time())

    def _how_to_upgrade(self, theirs: int) -> str:
        versions = f"({theirs}, and this console speaks {protocol.VERSION})"
        if theirs > protocol.VERSION:
            return f"speaks a newer protocol {versions}; upgrade this engram-console with `pip install --upgrade`"
        program = shlex.join(self._route.probe)
        return f"speaks an older protocol {versions}; upgrade `{program}` there with `pip install --upgrade`"

    def _take_heartbeat(self, beat: Heartbeat, *, all_heard: bool) -> None:
        self.notice = f"{self._where}: {beat.notice}" if beat.notice else ""
        stepped = self._clock.follow(beat.clock)
        self._checked = Checked(beat.clock - beat.behind - self._clock.skew, running_time())
        if stepped and all_heard:
            for seen in self._seen.values():
                self._pass_on(replace(seen, clock=beat.clock))

    def _pass_on(self, seen: Seen) -> None:
        skew = self._clock.skew
        agents = tuple(replace(agent, skew=skew) for agent in seen.agents)
        self._deliver(shifted(Update(seen.home, agents, seen.clock, seen.host_sleep, seen.sessions), -skew))
