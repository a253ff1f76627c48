"""A simulated session that works toward a /goal."""

from collections.abc import Callable

from console.demo.client import Client, Faults
from console.demo.world import Routine, World
from console.model.settings import AgentSettings

ROUND = 240  # seconds
_EMPTY_ROUNDS = 9  # after which the client pauses a goal


class GoalAgent(Client):
    """It migrates one shard in each round."""

    def __init__(self, world: World, name: str, shards: int) -> None:
        super().__init__(world, name)
        self.settings = AgentSettings(home=f"{self.login}/.claude")
        self.shards_left = shards
        self.goal = ""
        self._setback: Callable[[], None] | None = None  # ends the turn, in place of the next check

    def start(self) -> None:
        self.scribe.named(self.name)
        self.launch()
        self.world.play(self.listen())
        self.world.after(10, lambda: self._submit("/goal every shard is migrated, and its row counts match"))

    def _submit(self, text: str) -> None:
        if text == "/goal clear":
            self._drop_goal()
        elif text.startswith("/goal "):
            self.goal = text.removeprefix("/goal ")
            self._record(met=False, sentinel=True)
            printed = f"<local-command-stdout>Goal set: {self.goal}</local-command-stdout>"
            self.begin("human", lambda: self.scribe.user(printed, turnOrigin="human"))
        else:
            super()._submit(text)

    def _record(self, **fields: object) -> None:
        self.scribe.add("attachment", attachment={"type": "goal_status", "condition": self.goal, **fields})

    def _notice(self, words: str) -> None:
        self.scribe.add("system", subtype="informational", content=words)

    def _drop_goal(self) -> None:
        self._record(met=True, sentinel=True)
        self.goal = ""

    def _try_to_stop(self, words: str) -> None:
        self.scribe.reply({"type": "text", "text": words}, "end_turn")

    def _send_on(self) -> None:
        reason = f"{self.shards_left} of the shards still use the old schema."
        self.scribe.user(f"Stop hook feedback:\n[{self.goal}]: {reason}", isMeta=True, goalNotMet=True)
        self._record(met=False, reason=reason)

    def work(self, why: str) -> Routine:
        while self.goal and self.shards_left:
            self.scribe.call("Bash", {"command": f"./migrate --shard {self.shards_left}"})
            yield ROUND
            self.scribe.answered({})
            if setback := self._setback:
                self._setback = None
                setback()
                return
            self._try_to_stop(f"Shard {self.shards_left} is migrated.")
            self.shards_left -= 1
            if self.goal and self.shards_left:
                self._send_on()
        if self.goal:
            self._record(met=True, reason="Every shard has the new schema, and the counts match.")
            self.goal = ""
        self.scribe.ended("There is nothing more to do.")

    def lose_key(self) -> None:
        self.scribe.failed("authentication_failed", "Invalid API key · Please run /login")
        self._drop_goal()
        self._notice("Goal cleared after an unrecoverable error (authentication failed)")

    def miss_a_check(self) -> None:
        self.scribe.ended("That shard is migrated. The next one is larger.")

    def get_nowhere(self) -> None:
        for _ in range(_EMPTY_ROUNDS):
            self._try_to_stop("The next shard is locked, so I cannot go on.")
            self._send_on()
        self._notice(f"A hook blocked the turn from ending {_EMPTY_ROUNDS} consecutive times")
        self.scribe.add("system", subtype="turn_duration")

    def after_this_round(self, setback: Callable[[], None]) -> Callable[[], None]:
        def bring_it_on() -> None:
            self._setback = setback

        return bring_it_on

    def faults(self) -> Faults:
        return {
            "Have its next check fail": self.after_this_round(self.miss_a_check),
            "Lose its API key after this round": self.after_this_round(self.lose_key),
            "Have it get nowhere after this round": self.after_this_round(self.get_nowhere),
            "Crash (kill -9)": self.kill,
            "Resume in a new process": self.launch,
            "Press Esc at its prompt": lambda: self.keys("Escape"),
        }
