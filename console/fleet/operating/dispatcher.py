"""What every action of the operator goes through: is it allowed, send it to the agent's side, and journal it."""

from msgspec.structs import replace

from console.fleet.fleet import Fleet
from console.fleet.recorder import Change
from console.kinds.registry import kind_of
from console.model.action import Outcome, Request, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.memory import Memory
from console.model.status import AgentStatus
from console.probe.interface import Progress

READ_ONLY = "this console is read-only"


def no_progress(_: float) -> None:
    pass


class Dispatcher:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet

    def obstacle(self, agent: AgentStatus, needs: Action, *, dangerous: bool = True) -> str:
        """Why an action cannot even be tried. Empty if it can."""
        if dangerous and self.fleet.read_only:
            return READ_ONLY
        return kind_of(agent.seen).lacks(needs)

    def ask(self, agent: AgentStatus, request: Request, progress: Progress = no_progress) -> Outcome:
        if obstacle := self.obstacle(agent, request.action, dangerous=request.writes):
            return refused(obstacle)
        return self.fleet.perform(agent.key, request, progress)

    def perform(self, agent: AgentStatus, request: Request, progress: Progress = no_progress) -> Outcome:
        """Asks, and puts a line in the journal if the request writes."""
        outcome = self.ask(agent, request, progress)
        return self.logged(agent, request.action, outcome) if request.writes else outcome

    def prepare(self, agent: AgentStatus, request: Request) -> Outcome:
        """A query that only serves an action which writes, such as a plan for a person to confirm."""
        return refused(READ_ONLY) if self.fleet.read_only else self.ask(agent, request)

    def memory_of(self, agent: AgentStatus) -> Memory:
        """As it is now, which may be later than the status."""
        return (self.fleet.status(agent.key) or agent).memory

    def stored(self, agent: AgentStatus, change: Change, outcome: Outcome) -> Outcome:
        """For an action that consists in what we remember: it is done only if the journal took it."""
        try:
            self.fleet.store(agent.key, change)
        except Refusal as error:
            return refused(f"nothing was changed: {error}")
        return outcome

    def logged(self, agent: AgentStatus, name: str, outcome: Outcome) -> Outcome:
        text = outcome.message if outcome.done else f"{name} {outcome.result}: {outcome.message}"
        if self.fleet.journal.log(agent.key, agent.name, self.fleet.now(), text, action=name if outcome.done else ""):
            return outcome
        return replace(outcome, details=(*outcome.details, f"Not recorded: {self.fleet.journal.trouble}"))
