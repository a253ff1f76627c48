"""One home on this host: looking at it, and acting on one of its agents.

All that leaves here is masked. Actions work on what was really seen, so that they compare and type the original.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from console.actions.context import ActionContext
from console.actions.own_processes import check_not_its_own
from console.host import background
from console.host.boots import is_going_down, this_boot
from console.host.files import Look
from console.host.host import Host
from console.judge.remember import remember
from console.kinds.registry import USUAL_KIND, judge, kind_named, kind_of, source_that_claims
from console.model.action import Outcome, ReadTurns, refused
from console.model.activity import OtherSession
from console.model.base import Refusal
from console.model.masking import masked_throughout
from console.model.observation import Blindness, Observation
from console.model.prompt import Prompt
from console.model.quota import Quota
from console.model.session import Activity, Client
from console.model.settings import Target
from console.model.status import AgentStatus
from console.model.text import storable
from console.probe.interface import JudgeInputs, Order, Progress
from console.sources.claude.plain import PlainSource, as_other_session
from console.sources.claude.reach import reach_of
from console.sources.claude.screen.asking import Asking
from console.sources.engram.home import default_name
from console.sources.recent_turns import RecentTurns
from console.sources.records import ClientRecords, QuotaReader
from console.sources.source import Source

_DEFAULT_INPUTS = JudgeInputs()


def blinded(home: str, known: tuple[Observation, ...] | None, blindness: Blindness) -> tuple[Observation, ...]:
    """The agents last known in a home, with nothing left of them but their names."""
    named = known or (Observation(default_name(home), USUAL_KIND, home),)
    return tuple(
        Observation(seen.name, seen.kind, seen.home, seen.member, blindness, own_name=seen.own_name) for seen in named
    )


def our_fault(doing: str, error: Exception) -> Blindness:
    return Blindness(f"engram-console failed while {doing} it ({background.describe(error)})")


def remembering(target: Target, known: tuple[Observation, ...]) -> Target:
    """The target for a new reader of a home in which these agents were last seen."""
    if any(not seen.member for seen in known):  # its members have never been seen
        return target
    return replace(target, remembered=tuple(seen.member for seen in known if seen.member))


def _member_of(agents: tuple[Observation, ...], member: str) -> Observation:
    seen = next((seen for seen in agents if storable(seen.member) == storable(member)), None)
    if seen is None:
        raise Refusal("that agent is no longer there")
    return seen


def _with_a_client(agents: Iterable[Observation]) -> set[str]:
    return {seen.member for seen in agents if any(client.alive for client in seen.clients)}


def _asking(client: Client, prompt: Prompt | None) -> Client:
    return replace(client, asks=prompt.summary) if prompt else client


class HomeReader:
    def __init__(self, target: Target, host: Host) -> None:
        self.name = target.home
        self.target = replace(target, home=self._absolute(target.home))
        self.agents: tuple[Observation, ...] | None = None  # as last seen, and not masked
        self.sessions: tuple[OtherSession, ...] = ()
        self._masked_agents: dict[str, tuple[Observation, Observation]] = {}  # member -> as seen, and as masked
        self._completions: dict[str, tuple[Observation, Observation]] = {}  # member -> as read, and as completed
        self.last_look = Look(0)
        self.lock = threading.RLock()
        self._host = host
        self._source: Source | None = None
        self._source_type: type[Source] = PlainSource if target.remembered else kind_named(USUAL_KIND).source
        self._quota_readers: dict[ClientRecords, QuotaReader] = {}
        self._asking = Asking(host.panes)
        self._turns = RecentTurns()
        self._reading_turns = threading.Lock()

    @staticmethod
    def _absolute(home: str) -> str:
        if home == "~/.engram":
            from console.config.discovery import declared_home

            home = declared_home(os.path.expanduser("~"))
        home = os.path.expanduser(home)
        return home if home.startswith("~") else os.path.realpath(home)  # ~ stays if there is no such user

    def look(self, *, shallow: bool = False) -> tuple[Observation, ...]:
        with self.lock:
            agents = [(seen, self._masked(seen)) for seen in self._observe(shallow=shallow)]
            self._masked_agents = {seen.member: (seen, shown) for seen, shown in agents}
            return tuple(shown for _, shown in agents)

    def _masked(self, seen: Observation) -> Observation:
        known = self._masked_agents.get(seen.member)
        if known and known[0] == seen:
            return known[1]
        return masked_throughout(seen)

    def _observe(self, *, shallow: bool = False) -> tuple[Observation, ...]:
        with self.lock:
            look = Look(self._host.now(), shallow=shallow)
            self._asking.begin_look()
            self.sessions = ()
            try:
                agents = self._read(look)
            except Exception as error:  # a fault of ours costs this home only, and is never taken for health
                agents = blinded(self.target.home, self.agents, our_fault("reading", error))
                background.note_failure("reading an agent's files", error)
                self._source = None
            self.agents = agents
            self.last_look = look
            return agents

    def _read(self, look: Look) -> tuple[Observation, ...]:
        source = self._current_source()
        agents = self._with_boot(self._all_completed(look, source.observe(look)))
        if isinstance(source, PlainSource):
            others = tuple(as_other_session(_asking(each, self._prompt_of(look, each))) for each in source.others)
            self.sessions = masked_throughout(others)
        blindness = next((seen.blind for seen in agents if not seen.member), None)
        if blindness is None:
            return agents
        self._source = None  # what it had read may not be what comes back
        return blinded(self.target.home, self.agents or agents, blindness)

    def _with_boot(self, agents: list[Observation]) -> tuple[Observation, ...]:
        """The system is asked whether it is going down only when a client has just gone."""
        has_lost_a_client = bool(_with_a_client(self.agents or ()) - _with_a_client(agents))
        going_down = has_lost_a_client and bool(is_going_down())
        return tuple(replace(seen, boot=this_boot(), host_is_going_down=going_down) for seen in agents)

    def _current_source(self) -> Source:
        """A home can turn into one of another sort. One that no source claims, as in a restore, stays what it was."""
        source_type = source_that_claims(self.target.home) or self._source_type
        if self._source is None or source_type is not self._source_type:
            target = self.target if self.agents is None else remembering(self.target, self.agents)
            self._source = source_type(target, self._host)
            self._source_type = source_type
        return self._source

    def _all_completed(self, look: Look, agents: list[Observation]) -> list[Observation]:
        """A source hands over the very same observation for a finished loop. No new quota reading is added to that."""
        before = self._completions
        self._completions = {}
        for seen in agents:
            known = before.get(seen.member)
            if known is None or known[0] is not seen:
                known = (seen, self._completed(look, seen))
            self._completions[seen.member] = known
        return [completed for _, completed in self._completions.values()]

    def _completed(self, look: Look, seen: Observation) -> Observation:
        prompts = [self._prompt_of(look, client) for client in seen.clients]
        clients = tuple(map(_asking, seen.clients, prompts))
        prompt = next(filter(None, prompts), seen.prompt)
        reach = None if seen.registry is None else reach_of(clients, self._host.panes)
        return replace(seen, quota=self._quota(look, seen), clients=clients, prompt=prompt, reach=reach)

    def _prompt_of(self, look: Look, client: Client) -> Prompt | None:
        """As our hook holds it, or else as the pane shows it."""
        if client.activity is not Activity.WAITING:
            return None
        from console.sources.claude.permission.calls import prompt_of
        from console.sources.claude.permission.held import held_for

        if held := held_for(client, look):
            return prompt_of(held[0].greeting)
        return self._asking.prompt_of(client)

    def _quota(self, look: Look, seen: Observation) -> Quota | None:
        if seen.session is None:
            return None
        records = kind_of(seen).records(seen)
        if records not in self._quota_readers:
            self._quota_readers[records] = records.new_quota_reader()
        return self._quota_readers[records].read(look, seen.session.path)

    @property
    def needs_reread(self) -> bool:
        """Whether the last look left something out, or failed in a way whose end may raise no file event."""
        return self.last_look.shallow or self._asking.unfinished or any(seen.blind for seen in self.agents or ())

    def status(self, member: str, inputs: JudgeInputs = _DEFAULT_INPUTS) -> AgentStatus:
        """Not masked."""
        seen = _member_of(self._observe(), member)
        now = self._host.now()
        return judge(seen, remember(inputs.memory, seen, None, now), inputs.agent, inputs.limits, now)

    def recent_turns(self, member: str, request: ReadTurns) -> Outcome:
        """Beside the looks, so that it holds up no verdict."""
        try:
            with self._reading_turns:
                seen = _member_of(self.agents or (), member)
                turns = self._turns.read(seen, kind_of(seen).records(seen).format, request.rows, request.width)
        except Refusal as error:
            return masked_throughout(refused(str(error)))
        return masked_throughout(Outcome("its recent turns", turns=turns))

    def perform(self, order: Order, progress: Progress) -> Outcome:
        from console.host import writing

        request = order.request
        look_again = partial(self.status, order.member, order.inputs)
        try:
            with ExitStack() as stack:
                if request.writes and os.path.lexists(self.target.home):  # a loop that went with it can be dismissed
                    stack.enter_context(writing.locked(self.target.home))
                status = look_again()
                if status.seen.blind:
                    raise Refusal(status.seen.blind.why)
                kind = kind_of(status.seen)
                handler = kind.handler_of(type(request))
                if handler is None:
                    raise Refusal(kind.lacks(request.action) or f"a loop of kind {kind.name} cannot do that")
                if request.speaks_for_a_person:
                    check_not_its_own(status.seen, self._host.processes, order.callers_sessions)
                inputs = order.inputs
                context = ActionContext(
                    self.target,
                    self._host,
                    status,
                    look_again,
                    progress,
                    inputs.agent,
                    inputs.limits,
                    kind.rules,
                    kind.past,
                )
                outcome = handler(context, request)
        except Refusal as error:
            outcome = refused(str(error))
        except Exception as error:
            background.note_failure("acting on an agent", error)
            outcome = refused(f"engram-console failed ({background.describe(error)}); check its state")
        return masked_throughout(replace(outcome, at=self._host.now()))
