"""What a person can do to an agent. Keys and commands both come through here. Every call blocks, and none raises."""

import os
import re
from collections.abc import Callable

from msgspec.structs import replace

from console.actions.support import lacks
from console.config.discovery import is_local
from console.fleet.fleet import Fleet
from console.fleet.recorder import Change
from console.model import action
from console.model.action import Outcome, Request, Result, refused
from console.model.base import Refusal
from console.model.history import History
from console.model.keys import Action
from console.model.memory import End, Memory
from console.model.report import Report
from console.model.steward import Pass, Sensed
from console.model.terminal import Plan, Resume
from console.model.text import printable, safe_line
from console.model.times import iso, span
from console.probe.interface import Progress

_READ_ONLY = "this console is read-only"


class Operator:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet

    def obstacle(self, agent: Report, needs: Action, *, dangerous: bool = True) -> str:
        """Why an action cannot even be tried. Empty if it can."""
        return _READ_ONLY if dangerous and self.fleet.read_only else lacks(agent.seen.kind, needs)

    def ask(self, agent: Report, request: Request, progress: Progress = lambda _: None) -> Outcome:
        if obstacle := self.obstacle(agent, request.action, dangerous=request.writes):
            return refused(obstacle)
        if agent.seen.blind and agent.seen.blind.vanished and request.action is Action.END:
            return self._dismiss(agent, really=request.writes)
        return self.fleet.perform(agent.key, request, progress)

    def _dismiss(self, agent: Report, *, really: bool) -> Outcome:
        if not really:
            return Outcome("Its files are gone. Ending it takes it off the list, until they are back.")
        return self._stored(agent, lambda memory: replace(memory, running_as=""), Outcome("taken off the list"))

    def _stored(self, agent: Report, change: Change, outcome: Outcome) -> Outcome:
        """For an action that consists in what we remember: it is done only if the journal took it."""
        try:
            self.fleet.store(agent.key, change)
        except Refusal as error:
            return refused(f"nothing was changed: {error}")
        return outcome

    def _logged(self, agent: Report, name: str, outcome: Outcome) -> Outcome:
        prefix = "" if outcome.done else f"{name} {outcome.result}: "
        if not self.fleet.journal.log(agent.key, agent.name, self.fleet.now(), prefix + outcome.message):
            outcome = replace(outcome, details=(*outcome.details, f"Not recorded: {self.fleet.journal.trouble}"))
        return outcome

    def perform(self, agent: Report, request: Request) -> Outcome:
        """A request that needs nothing more of us than a line in the journal, if it writes."""
        outcome = self.ask(agent, request)
        return self._logged(agent, request.action, outcome) if request.writes else outcome

    def _plan(self, agent: Report, request: Request) -> Outcome:
        """Its message and details are for a person to confirm. If it types, `plan` says what."""
        return refused(_READ_ONLY) if self.fleet.read_only else self.ask(agent, request)

    def how_to_resume(self, agent: Report) -> Resume:
        memory = (self.fleet.report(agent.key) or agent).memory
        return Resume(self.fleet.settings_of(agent).launch, memory.launch)

    def plan_revive(self, agent: Report, *, unattended: bool = False) -> Outcome:
        return self._plan(agent, action.PlanRevive(self.how_to_resume(agent), unattended))

    def revive(
        self, agent: Report, agreed: Plan | None = None, *, may_resume: bool = True, unattended: bool = False
    ) -> Outcome:
        """With `agreed`, nothing is typed or run but what that plan shows."""
        return self.perform(agent, action.Revive(self.how_to_resume(agent) if may_resume else None, agreed, unattended))

    def peek(self, agent: Report, *, whole: bool = False) -> Outcome:
        """If it is done, `view` has the pane, and any open prompt. `whole` may resize its window, to fit that."""
        return self.ask(agent, action.PeekWhole() if whole else action.Peek())

    def pane(self, agent: Report) -> Outcome:
        return self.ask(agent, action.Peek(pane_only=True))

    def recent_turns(self, agent: Report, rows: int, width: int) -> Outcome:
        return self.fleet.perform(agent.key, action.ReadTurns(rows, width), lambda _: None)

    def answer(self, agent: Report, number: int, *, showing: str = "", identity: str = "") -> Outcome:
        """`identity` is that of the prompt which `peek` gave, and the person read."""
        return self.perform(agent, action.Answer(number, printable(showing), printable(identity)))

    def plan_say(self, agent: Report, text: str) -> Outcome:
        return self._plan(agent, action.PlanSay(_sendable(text)))

    def say(self, agent: Report, text: str) -> Outcome:
        return self.perform(agent, action.Say(_sendable(text)))

    def plan_interrupt(self, agent: Report) -> Outcome:
        return self._plan(agent, action.PlanInterrupt())

    def interrupt(self, agent: Report) -> Outcome:
        return self.perform(agent, action.Interrupt())

    def plan_end(self, agent: Report) -> Outcome:
        return self._plan(agent, action.PlanEnd(may_type=True))

    def _stop(self, agent: Report, agreed: Plan | None) -> Outcome:
        """The stop is remembered first, so that no watcher takes the cancelled wake for a death."""
        began = self.fleet.now()
        outcome = self._stored(agent, lambda memory: replace(memory, stopped_at=began), Outcome(""))
        if outcome.done:
            outcome = self.ask(agent, action.StopLoop(agreed))
            at = outcome.at if outcome.done else 0
            self.fleet.amend(agent.key, lambda memory: replace(memory, stopped_at=at))
        return outcome

    def end(self, agent: Report, agreed: Plan | None = None) -> Outcome:
        """The marker is in the journal before it is removed, so no end is ever beyond undoing.

        A live plain loop is stopped by typing. With `agreed`, that is done only if that plan says so.
        """
        outcome = self.plan_end(agent)
        if outcome.plan:
            outcome = self._stop(agent, agreed)
        elif outcome.done:
            try:
                copy = self.fleet.journal.save_markers(agent.key, outcome.saved) if outcome.saved else None
            except Refusal as error:
                return refused(f"nothing was ended: {error}")
            outcome = self.ask(agent, action.EndLoop(outcome.saved))
            if outcome.ended:
                end = End(outcome.at, True, outcome.activated, outcome.stamp)
                outcome = self._remember_end(agent, end, outcome)
            elif copy and outcome.result is Result.REFUSED:
                self.fleet.journal.settle_markers(copy, restored=False)
        return self._logged(agent, "end", outcome)

    def _remember_end(self, agent: Report, end: End, outcome: Outcome) -> Outcome:
        def change(memory: Memory) -> Memory:
            return replace(memory, end=end, declared=False)

        if agent.seen.unclaimed:  # a plain loop has no marker to remove, so its end is only in the journal
            return self._stored(agent, change, outcome)
        self.fleet.amend(agent.key, change)
        return outcome

    def undo(self, agent: Report) -> Outcome:
        if obstacle := self.obstacle(agent, Action.UNDO):
            return refused(obstacle)
        if (saved := self.fleet.journal.saved_markers(agent.key)) is None:
            return refused(
                self.fleet.journal.trouble or "no loop of this agent was ended from here, so there is nothing to undo"
            )
        end = (self.fleet.report(agent.key) or agent).memory.end
        # The marker that is about to come back is no zombie.
        self.fleet.amend(agent.key, lambda memory: replace(memory, end=end and replace(end, ours=False)))
        outcome = self.ask(agent, action.UndoEnd(saved[1]))
        if outcome.result is Result.REFUSED:
            self.fleet.amend(agent.key, lambda memory: replace(memory, end=end))
        elif outcome.done:
            self.fleet.journal.settle_markers(saved[0], restored=True)
        return self._logged(agent, "undo", outcome)

    def steward_pass(self, agent: Report, request: action.StewardPass, progress: Progress = lambda _: None) -> Outcome:
        self.fleet.catch_up()
        last = (self.fleet.report(agent.key) or agent).memory.steward_pass
        outcome = self.ask(agent, replace(request, last_pass=last and last.at), progress)
        if (result := outcome.steward) and not self.fleet.read_only:
            sensed = Sensed(outcome.at, result.debt_after or result.debt)
            if request.sensed or request.debt is None:  # a report from a file may be of anything
                self.fleet.amend(agent.key, lambda memory: replace(memory, sensed=sensed))
            if not request.dry_run:  # a healthy pass leaves no trace in the steward's own files
                done = Pass(outcome.at, result.adjustment.regime)
                self.fleet.amend(agent.key, lambda memory: replace(memory, steward_pass=done))
        return self._logged(agent, request.action, outcome) if request.writes else outcome

    def mute(self, agent: Report, seconds: float) -> Outcome:
        if self.fleet.read_only:
            return refused(_READ_ONLY)
        if not self.fleet.journal.durable:
            return refused(
                f"a watcher would never hear of it, because {self.fleet.journal.trouble or 'there is no journal'}"
            )
        until = self.fleet.now() + seconds if seconds else 0
        done = Outcome(f"alerts muted for {span(seconds)}" if seconds else "alerts are on again")
        outcome = self._stored(agent, lambda memory: replace(memory, muted_until=until), done)
        return self._logged(agent, "mute", outcome) if outcome.done else outcome

    def recall(self, agent: Report, progress: Progress = lambda _: None) -> Outcome:
        """Its `history` is there even if the files could not be read, from the journal and the verdict."""
        outcome = self.ask(agent, action.Recall(agent.verdict.evidence, self.fleet.settings.limits.grace), progress)
        return self._completed(agent, outcome, 0)

    def recount(self, agent: Report, since: float, progress: Progress = lambda _: None) -> Outcome:
        """The same for a period, with no timeline."""
        outcome = self.ask(agent, action.Recount(since, self.fleet.settings.limits.grace), progress)
        return self._completed(agent, outcome, since)

    def _completed(self, agent: Report, outcome: Outcome, since: float) -> Outcome:
        from console.judge.incidents import completed

        entries = self.fleet.journal.entries_of(agent.key, since)
        return replace(outcome, history=completed(outcome.history or History(), entries, agent, self.fleet.now()))

    def export(self, subject: str, report: str) -> Outcome:
        """Keeps a report on an agent or the fleet beside the journal."""
        from console.host import writing

        folder = f"{os.path.dirname(self.fleet.journal.path or '.')}/reports"
        name = re.sub(r"[^\w.-]", "_", f"{subject[:40]}-{iso(self.fleet.now()).replace(':', '')}.md")
        try:
            with writing.explained(f"make {folder}"):
                os.makedirs(folder, 0o700, exist_ok=True)
            writing.write(f"{folder}/{name}", report.encode())
        except Refusal as error:
            return refused(str(error))
        return Outcome(f"report saved as {folder}/{name}, and offered to the clipboard")

    def terminal(self, agent: Report) -> tuple[Outcome, Callable[[], Outcome] | None]:
        """Finds the agent's pane. The function then takes over this terminal, until the person detaches."""
        found = refused(_READ_ONLY) if self.fleet.read_only else self.ask(agent, action.FindPane())
        if not found.done:
            return found, None
        settings = self.fleet.settings_of(agent)
        command, home = found.command, settings.home
        if not is_local(settings):  # a probe's answer is never run: the far side looks the pane up again
            from console.probe.route import command_for

            where = (f"--attach={settings.home}", f"--member={agent.seen.member}")
            command = command_for(settings, "probe", *where, terminal=True)
            home = "/"

        def go() -> Outcome:
            outcome = take_over(command, home)
            if outcome.done and "switch-client" in command:  # the person is still there
                outcome = replace(outcome, message=" ".join((f"{outcome.message}.", *found.details)))
            return self._logged(agent, "attach", outcome)

        return found, go


def _sendable(text: str) -> str:
    """Without what JSON cannot carry, such as a byte of a command line that is not UTF-8."""
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))


def take_over(command: tuple[str, ...], home: str) -> Outcome:
    """Gives this terminal to a command until it ends. Root runs it as the home's owner."""
    import subprocess

    from console.host.files import reason

    environment = {name: value for name, value in os.environ.items() if name != "TMUX" or "switch-client" in command}
    try:
        owner = os.stat(home)
        uid, gid = (owner.st_uid, owner.st_gid) if owner.st_uid and os.geteuid() == 0 else (None, None)
        done = subprocess.run(
            command,
            env=environment,
            stderr=subprocess.PIPE,
            user=uid,
            group=gid,
            extra_groups=[] if uid else None,
            check=False,
        )
    except OSError as error:
        return refused(f"{command[0]} could not be run: {reason(error)}")
    if done.returncode:
        return refused(
            f"could not attach: {safe_line(done.stderr.decode(errors='replace')) or f'exit {done.returncode}'}"
        )
    return Outcome("switched to its terminal" if "switch-client" in command else "back from its terminal")
