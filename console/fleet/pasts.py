"""Agents' pasts: for triage and the report, and the recent past that each row shows."""

from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec.structs import replace

from console.fleet.verdicts import Verdicts
from console.journal.journal import Journal
from console.kinds.registry import kind_of
from console.model.action import Outcome, Recall, Recount, Request
from console.model.history import Entry, History
from console.model.status import AgentStatus
from console.model.times import HOUR, start_of_day
from console.probe.interface import Progress


class Performer(Protocol):
    def __call__(self, key: str, request: Request, progress: Progress) -> Outcome: ...


def _stamp(status: AgentStatus) -> object:
    """The past gains a span only when this changes."""
    session = status.seen.session
    turn = session.turn if session else None
    return status.verdict.state, status.verdict.cause, turn.started if turn else None


class Pasts:
    """Every call that reads blocks. An outcome has a `history` even if the agent's files could not be read."""

    def __init__(self, journal: Journal, verdicts: Verdicts, perform: Performer, now: Callable[[], float]) -> None:
        self._journal = journal
        self._verdicts = verdicts
        self._perform = perform
        self._now = now
        self._stamps: dict[str, object] = {}

    def story(self, agent: AgentStatus, progress: Progress) -> Outcome:
        """All of it, with its timeline."""
        entries = self._entries(agent, 0)
        return self._read(agent, Recall(agent.verdict.evidence, entries), progress)

    def period(self, agent: AgentStatus, since: float, progress: Progress) -> Outcome:
        return self._read(agent, Recount(since, self._entries(agent, since)), progress)

    def is_stale(self, agent: AgentStatus) -> bool:
        """Whether the recent past in its status needs reading again."""
        return self._stamps.get(agent.key) != _stamp(agent)

    def refresh(self, agents: Iterable[AgentStatus]) -> None:
        """Gives each status its last hour, and one in trouble the whole of today."""
        for agent in agents:
            now = self._now()
            since = min(now - HOUR, start_of_day(now)) if agent.verdict.state.needs_person else now - HOUR
            request = Recount(since, self._entries(agent, since), with_subagents=False)
            history = self._read(agent, request, lambda _: None).history or History()
            self._stamps[agent.key] = _stamp(agent)
            self._verdicts.give_past(agent.key, replace(history, usage=None, caveats=()))
        for key in self._stamps.keys() - self._verdicts.statuses.keys():
            self._stamps.pop(key, None)

    def _entries(self, agent: AgentStatus, since: float) -> tuple[Entry, ...]:
        from console.judge.timeline.witnesses import worth_telling

        return worth_telling(self._journal.entries_of(agent.key, since))

    def _read(self, agent: AgentStatus, request: Recall | Recount, progress: Progress) -> Outcome:
        outcome = self._perform(agent.key, request, progress)
        if outcome.history:
            return outcome
        return replace(outcome, history=self._from_the_journal_alone(agent, request.entries))

    def _from_the_journal_alone(self, agent: AgentStatus, entries: tuple[Entry, ...]) -> History:
        from console.judge.timeline.history import Historian
        from console.judge.timeline.past import Inquiry
        from console.model.settings import AgentSettings

        rules = kind_of(agent.seen).rules
        inquiry = Inquiry(agent, rules, AgentSettings(), self._verdicts.settings.limits, entries, self._now())
        return Historian(inquiry, 0, with_story=False).history(has_records=False)
