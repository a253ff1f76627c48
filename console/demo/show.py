"""Plays a scenario in a temporary directory, with a fleet that watches it."""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from console.config.discovery import Roster
from console.demo.scenarios import SCENARIOS
from console.demo.script import PROLOGUE, Beat, Stage, keeps
from console.demo.world import World
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.host import background
from console.journal.journal import Journal
from console.model.forum import Board, Published
from console.model.keys import Shortcut
from console.model.settings import Settings
from console.model.status import AgentStatus
from console.views.extension import Extension, Menu
from console.views.tones import Line, Tone, muted, text

STEP = 0.25
SPEEDS = (1, 5, 10, 15, 20, 30, 60, 120)
OFF_SCRIPT = "The story is yours now. Press f to break something, or q to leave."
_PATIENCE = 3


class Show:
    def __init__(
        self, name: str | None, seed: int = 0, *, at: float | None = None, settings: Settings | None = None
    ) -> None:
        """`at` is the time of day at the curtain; by default, now."""
        scenario = SCENARIOS[name or "fleet"]
        self._folder = tempfile.TemporaryDirectory(prefix="engram-console-demo-", ignore_cleanup_errors=True)
        self.world = World(os.path.realpath(self._folder.name), (at or int(time.time())) - PROLOGUE, seed)
        self.stage = Stage(self.world, scenario.speed)
        self.beats = scenario.write(self.stage)
        self.speed = scenario.speed
        self.paused = False
        self.caption = ""
        self.beat = self.beats[0]
        self._coming = list(self.beats)
        self._spotlight = ""
        self._closed = threading.Event()
        self._player: threading.Thread | None = None
        self.world.run_until(self.stage.curtain)
        roster = Roster([player.settings for player in self.stage.players], [])
        self.fleet = Fleet(settings or Settings(), roster, Journal(f"{self.world.root}/journal.db"), self.world.host)

    def __enter__(self) -> Self:
        if self.stage.batons:
            self.fleet.forum.post(
                Board({player.name: Published("working") for player in self.stage.players}, tuple(self.stage.batons))
            )
        self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if self._player:
            self._player.join()
        self.fleet.close()
        self.fleet.journal.close()
        self._folder.cleanup()

    def run(self) -> None:
        """From here on it plays by itself, in real time."""
        self._player = background.keep_running("playing the demo", self._play, self._closed)

    def _play(self) -> None:
        while not self._closed.wait(STEP):
            self.advance(0 if self.paused else STEP * self.speed)

    @property
    def elapsed(self) -> float:
        """In the scenario's own seconds."""
        return (self.world.time - self.stage.curtain) / self.stage.speed

    def status_of(self, name: str) -> AgentStatus | None:
        return next((status for status in self.fleet.statuses() if status.name == name), None)

    def holds(self, beat: Beat) -> bool:
        return all(
            (status := self.status_of(name)) and keeps(status, promise) for name, promise in beat.promise.items()
        )

    def advance(self, seconds: float) -> None:
        """Moves the simulated clock on, and returns once the fleet has seen all that happened."""
        self.world.run_until(self.world.time + seconds)
        self.fleet.step()  # at speed, a file event would come simulated seconds late, and a wake would look overdue
        while self._coming and self._coming[0].at <= self.elapsed:
            self._begin(self._coming.pop(0))
        if self.holds(self.beat):
            self.caption = self.beat.caption
        elif not self._between_beats():
            self.caption = OFF_SCRIPT

    def _between_beats(self) -> bool:
        """A beat's promise takes a moment to come true, and lapses a moment before the next one begins."""
        starting = self.caption != self.beat.caption and self.elapsed - self.beat.at <= _PATIENCE
        return starting or bool(self._coming and self._coming[0].at - self.elapsed <= _PATIENCE)

    def _begin(self, beat: Beat) -> None:
        self.beat = beat
        subject = next(filter(None, map(self.status_of, beat.promise)), None)
        self._spotlight = subject.name if subject else self._spotlight
        if beat.do:
            self._meddle(beat.do)
        if press := beat.press:
            pressing = partial(press, Operator(self.fleet))
            agents = filter(None, map(self.status_of, beat.promise))
            for pressed in [background.run_once("pressing a key", partial(pressing, agent)) for agent in agents]:
                pressed.result()

    def _meddle(self, deed: Callable[[], object]) -> str:
        with self.world.lock:
            deed()
        self.fleet.step()
        return "done; it shows as the clock runs"

    def _banner(self) -> list[Line]:
        pace = "paused" if self.paused else f"×{self.speed:g}"
        return [text((f"SIMULATED {pace}", Tone.WARN), muted(" │ "), (self.caption, Tone.STRONG))]

    def _pause(self, _: AgentStatus | None) -> None:
        self.paused = not self.paused

    def _change_speed(self, by: int, _: AgentStatus | None) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(int(self.speed)) + by, 0), len(SPEEDS) - 1)]

    def _faults(self, status: AgentStatus | None) -> Menu | None:
        player = next((each for each in self.stage.players if status and each.settings.home == status.seen.home), None)
        if player is None:
            return None
        return Menu(
            f"Do this to {player.name}", {label: partial(self._meddle, deed) for label, deed in player.faults().items()}
        )

    @property
    def extension(self) -> Extension:
        commands = (
            (Shortcut("fault", "f", "fault", "Inject a fault into the selected agent"), self._faults),
            (Shortcut("pause", "p", "pause", "Stop or start the simulated clock"), self._pause),
            (Shortcut("faster", ">", "faster", "Speed the simulated clock up"), partial(self._change_speed, 1)),
            (Shortcut("slower", "<", "", "Slow the simulated clock down"), partial(self._change_speed, -1)),
        )
        return Extension(self._banner, commands, lambda: self._spotlight)
