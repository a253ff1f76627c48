"""Simulated loops on Claude Code. They keep their loops with the same code as `engram-console loop`."""

from contextlib import suppress

from console.demo.client import Client, Faults
from console.demo.scribe import put
from console.demo.work import CHORES
from console.demo.world import Routine, World
from console.judge.findings import cadence
from console.loop import marker as loop
from console.loop.hooks import Hook
from console.model.base import Refusal
from console.model.engram import MARKER_FILE
from console.model.settings import AgentSettings, StewardSettings
from console.sources.claude.transcript.results import MONITOR_LIFE
from console.sources.engram.monitors import KNOWN

TURN = 90
_QUICK_CALL = 8
_FORUM_MONITORS = [known for known in KNOWN if known.cursor]


def settings_for(name: str, home: str) -> AgentSettings:
    return AgentSettings(home=home, steward=StewardSettings(url=f"http://{name}", program=()))


class EngramAgent(Client):
    def __init__(self, world: World, name: str, topic: str, pace: int = 900, *, on_call: bool = False) -> None:
        super().__init__(world, name)
        self.home = f"{self.login}/.engram"
        self.topic = topic
        self.pace = pace
        self.on_call = on_call
        self.settings = settings_for(name, self.home)
        self.period = pace + TURN + 1
        self.prompt = loop.wake_prompt("Carry on from the marker.")
        self.errand: tuple[str, float, bool] | None = (
            None  # a fairy to send: its name, its length, and whether to arm too
        )
        self.uses_monitors = True
        self._awaiting = False
        self._expires: dict[str, float] = {}
        self.wedged: set[str] = set()
        self._scripts: dict[str, int] = {}
        self._item = world.random.randrange(30, 90)

    def start(self) -> None:
        put(f"{self.home}/config.json", {"agent_name": self.name}, self.world.time)
        self.launch()
        self._hook("SessionStart", source="startup")
        loop.start(self.home, self.world.time, {"kind": "work", "topic": self.topic}, self.pace, None, self.scribe.path)
        if self.on_call:
            self._set("pacer", "monitor")
        self.world.play(self.listen())
        self.type(self.prompt)

    def _hook(self, event: str, **fields: object) -> None:
        payload = {"hook_event_name": event, "session_id": self.scribe.id, "transcript_path": self.scribe.path}
        Hook(self.home, payload | fields, self.world.time).take_notes()

    def prompted(self, text: str) -> None:
        self._hook("UserPromptSubmit", prompt=text)

    def _set(self, key: str, value: object) -> None:
        with suppress(Refusal):  # the loop may have been ended in mid-turn
            loop.set_key(f"{self.home}/{MARKER_FILE}", key, value, self.world.time)

    def work(self, why: str) -> Routine:
        if why != "wake" and (why != "notice" or self.armed or self.fairies or not self._awaiting):
            self._start_monitors(restart=False)
            yield 8
            return self.scribe.ended("It is going well." if why == "human" else "Noted.")
        try:
            entry = loop.enter(self.home, self.world.time)
        except Refusal:
            entry = loop.Entry("proceed", "a corrupt marker still declares a loop")
        if entry.decision == "stop":
            return self.scribe.ended("The marker has gone, so the loop is over.")
        if entry.decision == "defer":
            self.arm(entry.defer_seconds, "a person is here")
            return self.scribe.ended("Deferring.")
        self._awaiting = False
        self._start_monitors(restart=True)
        self._item += 1
        chores = CHORES[self.topic]
        numbers = {"n": self._item, "m": self._item + 1}
        chore = chores[self._item % len(chores)]
        self.scribe.says(chore.plan.format(**numbers))
        for tool, given in chore.quick:
            self.scribe.call(tool, {name: value.format(**numbers) for name, value in given.items()})
            yield _QUICK_CALL
            self.scribe.answered({})
        self.scribe.call("Bash", {"command": chore.slow})
        yield TURN - _QUICK_CALL * len(chore.quick)
        self.scribe.answered({})
        if chore.commit:
            self.scribe.committed(chore.commit.format(**numbers))
        return self._hand_off(chore.outcome.format(**numbers))

    def _hand_off(self, state: str) -> None:
        self.scribe.context = (
            21_000 + (self.scribe.context + self.world.random.randrange(4000, 9000) - 21_000) % 100_000
        )
        self._set("state", state)
        heartbeat = not self.on_call
        if errand := self.errand:
            self.errand = None
            (name, seconds, heartbeat) = errand
            self.send_fairy(name, seconds)
            self._awaiting = not heartbeat
        with suppress(Refusal):
            loop.wait(
                self.home, errand and errand[0], self.world.time + (errand[1] + 120 if errand else 0), self.world.time
            )
        if heartbeat:
            self.arm(max(self.pace, cadence.held(self.pace, fairy_running=False).seconds))
        self.scribe.ended(f"{state}.")

    def slow_down(self, pace: int) -> None:
        self.pace = pace
        self._set("cadence_seconds", pace)
        if self.armed:
            self.fire()

    def _start_monitors(self, *, restart: bool) -> None:
        for known in _FORUM_MONITORS if self.uses_monitors else ():
            old = self.monitors.get(known.name)
            ageing = restart and self.world.time + self.pace + 2 * TURN > self._expires.get(known.name, 0)
            if old and ageing:
                self.scribe.call("TaskStop", {"task_id": old}, {"task_id": old, "task_type": "local_bash"})
            if ageing or (not old and (restart or known.name not in self.wedged)):
                self._expires[known.name] = self.world.time + MONITOR_LIFE
                self.wedged.discard(known.name)
                self.world.processes.pop(self._scripts.get(known.name, 0), None)  # starting one kills the last
                task = self.monitors[known.name] = self.scribe.fresh("b")
                self._scripts[known.name] = self.world.spawn(known.script, self.pid, self.home)
                self.scribe.monitor(task, known.name, f"bash tools/{known.script}")
                self.world.play(self._poll(known.name, known.cursor, task))

    def _poll(self, name: str, cursor: str, task: str) -> Routine:
        pid = self._scripts[name]
        expires = self._expires[name]
        while pid in self.world.processes and self.world.time < expires:
            if name not in self.wedged:
                put(f"{self.home}/{cursor}1207", "41", self.world.time)
            yield min(29 + len(name), expires - self.world.time)
        self.world.processes.pop(pid, None)
        if self.monitors.get(name) == task:
            del self.monitors[name]
            self.notify(task, event="[Monitor expired after 30m]")

    def lose_monitors(self) -> None:
        """As when they are stopped from the client's own screen, which leaves no record."""
        for pid in self._scripts.values():
            self.world.processes.pop(pid, None)
        self.monitors = {}
        self._register()

    def faults(self) -> Faults:
        return super().faults() | {
            "Wedge a monitor": lambda: self.wedged.add("mention"),
            "Lose its monitors": self.lose_monitors,
            "Corrupt its marker": lambda: put(f"{self.home}/{MARKER_FILE}", '{"topic": ', self.world.time),
            "Pile up memory debt": lambda: self.world.debt.update({self.name: 12_000}),
        }


class PlainLoop(Client):
    """A /loop that adapts its cadence to the build that it watches."""

    def __init__(self, world: World, name: str, signal: float) -> None:
        super().__init__(world, name)
        self.settings = AgentSettings(home=f"{self.login}/.claude")
        self.prompt = "/loop watch the release build"
        self.signal = signal
        self.quiet_ticks = 0
        self.title = name
        self.changing = True
        self._stage = 0

    def start(self) -> None:
        self.scribe.named(self.name)
        self.launch()
        self.world.play(self.listen())
        self.type(self.prompt)

    def work(self, why: str) -> Routine:
        self.scribe.call("Bash", {"command": "gh run view --json jobs"})
        yield 10
        self.scribe.answered({})
        self._stage += self.changing
        if why in ("wake", "human"):
            self.quiet_ticks = 0 if self.changing else self.quiet_ticks + 1
            interval = cadence.adapted(self.signal, self.quiet_ticks, miss_cost=4, back_off_after=2)
            self.arm(interval.seconds, interval.reason.partition(": ")[2] or interval.reason, noop=not self.changing)
        self.scribe.ended(f"{self._stage} of 40 jobs have passed." if self.changing else "No change.")


class Chat(Client):
    """A person's own session beside a plain loop. It is no loop, and now and then it asks to run a command."""

    def __init__(self, world: World, name: str, beside: PlainLoop) -> None:
        super().__init__(world, name, beside.login)
        self.title = name
        self.command = "alembic upgrade head"

    def work(self, why: str) -> Routine:
        yield from self.wait_for_leave()
        self.scribe.ended("The schema is up to date.")
