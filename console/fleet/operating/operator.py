"""What a person can do to an agent. Keys and commands both come through here. Every call blocks, and none raises."""

from collections.abc import Callable

from msgspec.structs import replace

from console.fleet.operating import attaching, ending, exporting, stewarding
from console.fleet.operating.dispatcher import READ_ONLY, Dispatcher, no_progress
from console.model import action
from console.model.action import Outcome, refused
from console.model.status import AgentStatus
from console.model.terminal import Plan, Resume
from console.model.text import printable
from console.model.times import span
from console.probe.interface import Progress


class Operator(Dispatcher):
    """A plan's message and details are for a person to confirm. If the action types, its `plan` says what."""

    def how_to_resume(self, agent: AgentStatus) -> Resume:
        memory = self.memory_of(agent)
        return Resume(self.fleet.settings_of(agent).launch, memory.launch)

    def plan_revive(self, agent: AgentStatus, *, unattended: bool = False) -> Outcome:
        return self.prepare(agent, action.PlanRevive(self.how_to_resume(agent), unattended))

    def revive(
        self, agent: AgentStatus, agreed: Plan | None = None, *, may_resume: bool = True, unattended: bool = False
    ) -> Outcome:
        """With `agreed`, nothing is typed or run but what that plan shows."""
        return self.perform(agent, action.Revive(self.how_to_resume(agent) if may_resume else None, agreed, unattended))

    def peek(self, agent: AgentStatus, *, whole: bool = False) -> Outcome:
        """If it is done, `view` has the pane, and any open prompt. `whole` may resize its window, to fit that."""
        return self.ask(agent, action.PeekWhole() if whole else action.Peek())

    def pane(self, agent: AgentStatus) -> Outcome:
        return self.ask(agent, action.Peek(pane_only=True))

    def recent_turns(self, agent: AgentStatus, rows: int, width: int) -> Outcome:
        return self.fleet.perform(agent.key, action.ReadTurns(rows, width), no_progress)

    def answer(
        self,
        agent: AgentStatus,
        *numbers: int,
        text: str = "",
        showing: str = "",
        identity: str = "",
        may_last: bool = False,
    ) -> Outcome:
        """`identity` is that of the prompt which the person read. `may_last` allows a lasting right.

        If a question has a further part, the outcome's `view` has it.
        """
        chosen = tuple(sorted(set(numbers)))
        words = _sendable(text).strip()
        return self.perform(agent, action.Answer(chosen, printable(showing), printable(identity), may_last, words))

    def plan_say(self, agent: AgentStatus, text: str) -> Outcome:
        return self.prepare(agent, action.PlanSay(_sendable(text)))

    def say(self, agent: AgentStatus, text: str) -> Outcome:
        return self.perform(agent, action.Say(_sendable(text)))

    def plan_interrupt(self, agent: AgentStatus) -> Outcome:
        return self.prepare(agent, action.PlanInterrupt())

    def interrupt(self, agent: AgentStatus) -> Outcome:
        return self.perform(agent, action.Interrupt())

    def plan_end(self, agent: AgentStatus, jobs: tuple[str, ...] = ()) -> Outcome:
        """`jobs` are the ids of the cron jobs that a person says are a plain loop's."""
        return ending.plan_end(self, agent, tuple(map(printable, jobs)))

    def end(self, agent: AgentStatus, agreed: Plan | None = None, jobs: tuple[str, ...] = ()) -> Outcome:
        """A live plain loop is stopped by typing. With `agreed`, that is done only if that plan says so."""
        return ending.end(self, agent, agreed, tuple(map(printable, jobs)))

    def undo(self, agent: AgentStatus) -> Outcome:
        return ending.undo(self, agent)

    def steward_pass(
        self, agent: AgentStatus, request: action.StewardPass, progress: Progress = no_progress
    ) -> Outcome:
        return stewarding.run_pass(self, agent, request, progress)

    def mute(self, agent: AgentStatus, seconds: float) -> Outcome:
        if self.fleet.read_only:
            return refused(READ_ONLY)
        if not self.fleet.journal.durable:
            why = self.fleet.journal.trouble or "there is no journal"
            return refused(f"a watcher would never hear of it, because {why}")
        until = self.fleet.now() + seconds if seconds else 0
        done = Outcome(f"alerts muted for {span(seconds)}" if seconds else "alerts are on again")
        outcome = self.stored(agent, lambda memory: replace(memory, muted_until=until), done)
        return self.logged(agent, "mute", outcome) if outcome.done else outcome

    def recall(self, agent: AgentStatus, progress: Progress = no_progress) -> Outcome:
        """Its `history` is there even if the files could not be read, from the journal and the verdict."""
        return self.fleet.pasts.story(agent, progress)

    def recount(self, agent: AgentStatus, since: float, progress: Progress = no_progress) -> Outcome:
        """The same for a period, with no timeline."""
        return self.fleet.pasts.period(agent, since, progress)

    def export(self, subject: str, status: str) -> Outcome:
        return exporting.export(self.fleet, subject, status)

    def terminal(self, agent: AgentStatus) -> tuple[Outcome, Callable[[], Outcome] | None]:
        """Finds the agent's pane. The function then takes over this terminal, until the person detaches."""
        return attaching.terminal(self, agent)


def _sendable(text: str) -> str:
    """Without what JSON cannot carry, such as a byte of a command line that is not UTF-8."""
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))
