"""A simulated Claude Code client: its process, its turns, its wake, its tasks and its terminal."""

import os
from collections.abc import Callable
from contextlib import suppress

from console.actions.plain import LOOP_ENDED
from console.demo.scribe import Scribe, put
from console.demo.world import Routine, World
from console.judge.timeline.wakes import FALLBACK_DELAY
from console.model.text import leads_with_tag

Faults = dict[str, Callable[[], object]]
_RULE = "─" * 60
_DASHES = "╌" * 60
_STORM_JOB = "c0ffee01"


class Client:
    """A subclass says what the model does in a turn."""

    def __init__(self, world: World, name: str, login: str = "") -> None:
        self.world = world
        self.name = name
        self.login = login or f"{world.root}/{name}"
        path = f"{self.login}/.claude/projects/-work/{world.uuid()}.jsonl"
        self.scribe = Scribe(path, world.now, f"/srv/{name}")
        self.scribe.model = "simulated"
        self.title = ""  # as given with --name
        self.command = "git push origin main"  # what it asks leave to run
        self.pid = 0
        self.prompt = ""
        self.aim: float | None = None  # the script wants a wake to land at this time
        self.period = 1.0  # from one wake to the next, where that is steady
        self.resumes_after_quota = True
        self.storming = False
        self.fairies: set[str] = set()
        self.monitors: dict[str, str] = {}  # name -> task
        self.mishap: Callable[[], Routine] | None = None  # takes the place of the next turn's work
        self._wake: object = None
        self._turn: object = None
        self._queue: list[Callable[[], None]] = []
        self._started = 0.0
        self._waiting = ""
        self._draft = ""

    def work(self, why: str) -> Routine:
        """One turn. `why` is wake, human, notice or cron."""
        raise NotImplementedError

    def prompted(self, text: str) -> None:
        """Where the UserPromptSubmit hook runs."""

    @property
    def alive(self) -> bool:
        return self.pid in self.world.processes

    @property
    def armed(self) -> bool:
        return self._wake is not None

    def launch(self) -> None:
        """Starts a process on this session. As in the real client, a wake and tasks do not survive that."""
        self.kill()
        self.pid = self.world.spawn()
        self._started = self.world.time
        self.world.terminals[self.pid] = self
        self._register()

    def kill(self) -> None:
        self.world.processes.pop(self.pid, None)
        self._wake = None
        self._turn = None
        self._waiting = ""
        self._queue = []
        self.fairies = set()
        self.monitors = {}

    def _status(self) -> str:
        if self._waiting:
            return "waiting"
        if self._turn or self.fairies:
            return "busy"
        return "shell" if self.monitors else "idle"

    def _register(self) -> None:
        entry: dict[str, object] = {"pid": self.pid, "sessionId": self.scribe.id, "version": "2.1.358"}
        entry |= {"procStart": "1", "startedAt": self._started * 1000}
        entry |= {"status": self._status(), "waitingFor": self._waiting, "statusUpdatedAt": self.world.time * 1000}
        if self.title:
            entry |= {"name": self.title, "nameSource": "user", "cwd": f"/srv/{self.name}"}
        put(f"{self.login}/.claude/sessions/{self.pid}.json", entry, self.world.time)

    def begin(self, why: str, opening: Callable[[], None]) -> None:
        """Opens a turn now, or when the running one ends."""
        if self._turn:
            self._queue.append(lambda: self.begin(why, opening))
        elif self.alive:
            turn = object()
            self._turn = turn
            opening()
            self._register()
            self.world.play(self._whole_turn(why), lambda: self._turn is turn)

    def _whole_turn(self, why: str) -> Routine:
        yield 1
        if self.world.time < self.world.quota_resets:
            self._hit_quota(why)
        elif why == "wake" and (mishap := self.mishap):
            self.mishap = None
            yield from mishap()
        else:
            yield from self.work(why)
        self._turn = None
        self._register()
        while self._queue and not self._turn:
            self._queue.pop(0)()

    def _hit_quota(self, why: str) -> None:
        resets = self.world.quota_resets
        limit = {"apiError": "usage_limit_reached", "quotaLimits": {"resetsAt": int(resets)}}
        self.scribe.failed("rate_limit", "You've hit your session limit", **limit)
        if why == "wake" and self.resumes_after_quota:
            self._schedule(min(resets + 5, self.world.time + FALLBACK_DELAY + 30))

    def _schedule(self, due: float) -> None:
        wake = object()
        self._wake = wake
        self.world.after(due - self.world.time, lambda: self.fire() if self._wake is wake else None)

    def arm(self, delay: float, reason: str = "heartbeat", **more: object) -> None:
        due = self.world.time + delay
        if self.aim and self.world.time + 30 < self.aim < due + delay / 2:
            due = self.aim
            delay = round(self.aim - self.world.time)
        self.scribe.armed(due, self.prompt, delay, reason, **more)
        self._schedule(due)

    def fire(self) -> None:
        def opening() -> None:
            self._wake = None
            self.scribe.fired(self.prompt)
            self.prompted(self.prompt)

        self.begin("wake", opening)

    def type(self, text: str) -> None:
        def opening() -> None:
            self.scribe.typed(text)
            self.prompted(text)

        self.begin("wake" if leads_with_tag(text) else "human", opening)

    def notify(self, task: str, status: str = "", event: str = "") -> None:
        self.scribe.notified(task, status, event)
        self.begin("notice", self.scribe.noticed)

    def send_fairy(self, name: str, seconds: float) -> None:
        task = self.scribe.fresh("a")
        self.fairies.add(task)
        self.scribe.fairy(task, name)
        own = Scribe(f"{self.scribe.path.removesuffix('.jsonl')}/subagents/agent-{task}.jsonl", self.world.now)

        def errand() -> Routine:
            for _ in range(int(seconds // 20)):
                own.call("Read", {"file_path": "diff"}, {})
                yield 20
            self.fairies.discard(task)
            self.notify(task, "completed")

        self.world.play(errand(), lambda: task in self.fairies)

    def screen(self) -> str:
        above = "".join(f"{row}\n\n" for row in self.scribe.drawn)
        if self._waiting:
            call = f" Bash command\n{_DASHES}\n {self.command}\n{_DASHES}"
            program = " ".join(self.command.split()[:2])
            options = f" ❯ 1. Yes\n   2. Yes, and don't ask again for {program} commands\n   3. No\n"
            return f"{above}{_RULE}\n{call}\n Do you want to proceed?\n{options}"
        doing = "working" if self._turn else "idle"
        draft = self._draft.replace("\n", "\n  ")
        return f"{above}● {self.name}'s session, {doing}\n\n{_RULE}\n❯\u00a0{draft}\n{_RULE}\n"

    def keys(self, text: str) -> None:
        if self._waiting:
            self._choose(text)
        elif text == "Escape":
            self._interrupt()
        elif text in ("Enter", "C-u", "C-k"):
            typed = self._draft
            self._draft = ""
            if text == "Enter":
                self._submit(typed)
        else:
            self._draft += text

    def _choose(self, key: str) -> None:
        """A refusal ends the turn, as Esc does."""
        if key == "Escape" or f"{key}. No\n" in self.screen():
            self._interrupt()
        elif f" {key}. Yes" in self.screen():
            self.approve()

    def _interrupt(self) -> None:
        if self._turn:
            self.scribe.user([{"type": "text", "text": "[Request interrupted by user]"}])
        self._turn = None
        self._waiting = ""
        self._queue = []
        self.escape()
        self._register()

    def _submit(self, text: str) -> None:
        if text.startswith(LOOP_ENDED):
            self._obey_stop(text)
            return
        if self._turn:
            self.scribe.add("queue-operation", operation="enqueue", content=text)
            self._queue.append(lambda: self.scribe.add("queue-operation", operation="dequeue"))
        self.type(text)

    def _obey_stop(self, request: str) -> None:
        """At once, since whoever asked waits for it, and the clock may be paused."""
        self._turn = None
        self._queue = []
        self.scribe.typed(request)
        if _STORM_JOB in request:
            self.storming = False
            self.scribe.call("CronDelete", {"id": _STORM_JOB}, {"id": _STORM_JOB})
        self.scribe.ended("No job is left, and I have armed no wake.")
        self._register()

    def listen(self) -> Routine:
        """Takes what a person typed while attached."""
        while True:
            path = f"{self.login}/screen.answer"
            with suppress(FileNotFoundError):
                with open(path, errors="replace") as file:
                    answer = file.read().strip()
                os.unlink(path)
                if answer and self._waiting:
                    self.approve()
                elif answer:
                    self.type(answer)
            yield 5

    def approve(self) -> None:
        self._waiting = ""
        self._register()

    def wait_for_leave(self) -> Routine:
        self._waiting = "permission prompt"
        self._register()
        while self._waiting:
            yield 2
        self._register()
        self.scribe.call("Bash", {"command": self.command}, {})

    def _ask_permission(self) -> Routine:
        self.scribe.call("Bash", {"command": "git commit -am 'Freeze the clock in test_expiry'"}, {})
        yield 5
        yield from self.wait_for_leave()
        yield from self.work("wake")

    def _retry(self) -> Routine:
        self.scribe.requested()
        for pause in (10, 20, 40, 60):
            self.scribe.requested(again=True)
            yield pause
        yield from self.work("wake")

    def _forget(self) -> Routine:
        self.scribe.call("Read", {"file_path": "src/queue.py"}, {})
        self.scribe.call("Edit", {"file_path": "src/queue.py"}, {})
        self.scribe.call("Bash", {"command": "pytest -q"})
        yield 40
        self.scribe.answered({})
        self.scribe.ended("All 212 tests pass. I will pick up the next item on my next wake.")

    def _hang(self) -> Routine:
        self.scribe.call("Bash", {"command": "ssh build-2 make deploy"})
        yield 7200
        yield from self.work("wake")

    def _lose_key(self) -> Routine:
        yield 2
        self.scribe.failed("authentication_failed", "Invalid API key · Please run /login")

    def _storm(self) -> Routine:
        given = {"cron": "* * * * *", "prompt": self.prompt, "recurring": True}
        self.scribe.call("CronCreate", given, {"id": _STORM_JOB, "recurring": True, "durable": False})
        self.storming = True
        pid = self.pid

        def fires() -> Routine:
            while True:
                yield 20
                self.begin("cron", lambda: self.scribe.fired(self.prompt, _STORM_JOB))

        yield from self.work("wake")
        self.world.play(fires(), lambda: self.storming and self.pid == pid)

    def escape(self) -> None:
        self._wake = None
        self.scribe.carried()

    def next_wake(self, mishap: str) -> None:
        mishaps = {"forget": self._forget, "ask": self._ask_permission, "hang": self._hang, "auth": self._lose_key}
        self.mishap = (mishaps | {"storm": self._storm, "retry": self._retry})[mishap]

    def faults(self) -> Faults:
        def now(mishap: str) -> Callable[[], None]:
            def inject() -> None:
                self.next_wake(mishap)
                self.fire()

            return inject

        return {
            "Wake, and forget to re-arm": now("forget"),
            "Crash (kill -9)": self.kill,
            "Resume in a new process": self.launch,
            "Press Esc at its prompt": self.escape,
            "Stop at a permission prompt": now("ask"),
            "Hang in a tool call": now("hang"),
            "Lose its API key": now("auth"),
            "Start a wake storm": now("storm"),
            "Meet an overloaded API": now("retry"),
            "A person types to it": lambda: self.type("How is it going?"),
        }
