"""One home on this host: looking at it, and acting on one of its agents."""

import os
import threading
from contextlib import ExitStack

from msgspec.structs import replace

from console.host.files import Look
from console.host.host import Host
from console.judge import judge
from console.model.action import Outcome, Request, refused
from console.model.base import Refusal
from console.model.memory import Memory
from console.model.observation import Blindness, Kind, Observation
from console.model.report import Report
from console.model.settings import AgentSettings, Limits, Target
from console.model.text import safe_line
from console.probe.interface import Progress
from console.sources.engram.home import default_name
from console.sources.kinds import Source, source_for


def blinded(home: str, known: tuple[Observation, ...] | None, blindness: Blindness) -> tuple[Observation, ...]:
    """The agents last known in a home, with nothing left of them but their names."""
    named = known or (Observation(default_name(home), Kind.ENGRAM, home),)
    return tuple(Observation(seen.name, seen.kind, seen.home, seen.member, blindness) for seen in named)


def our_fault(doing: str, error: Exception) -> Blindness:
    return Blindness(f"engram-console failed while {doing} it ({type(error).__name__}: {safe_line(str(error), 100)})")


class HomeReader:
    def __init__(self, target: Target, host: Host, recall: float = 0) -> None:
        self.name = target.home
        self.target = replace(target, home=self._absolute(target.home))
        self.agents: tuple[Observation, ...] | None = None
        self.last_look = Look(0)
        self.lock = threading.RLock()
        self._host, self._recall = host, recall
        self._source: Source | None = None

    @staticmethod
    def _absolute(home: str) -> str:
        if home == "~/.engram":
            from console.config.discovery import declared_home

            home = declared_home(os.path.expanduser("~"))
        return os.path.realpath(os.path.expanduser(home))

    def look(self, *, shallow: bool = False) -> tuple[Observation, ...]:
        with self.lock:
            look = Look(self._host.now(), shallow=shallow, recall=self._recall)
            try:
                if self._source is None or any(seen.blind for seen in self.agents or ()):
                    self._source = source_for(self.target, self._host)  # it may be back as another kind
                agents = tuple(self._source.observe(look))
                if blindness := next((seen.blind for seen in agents if not seen.member), None):
                    agents = blinded(self.target.home, self.agents or agents, blindness)
            except Exception as error:  # a fault of ours costs this home only, and is never taken for health
                agents = blinded(self.target.home, self.agents, our_fault("reading", error))
            self.agents, self.last_look = agents, look
            return agents

    @property
    def needs_reread(self) -> bool:
        """Whether the last look left something out, or failed in a way whose end may raise no file event."""
        return self.last_look.shallow or any(seen.blind for seen in self.agents or ())

    def report(self, member: str) -> Report:
        seen = next((seen for seen in self.look() if seen.member == member), None)
        if seen is None:
            raise Refusal("that agent is no longer there")
        return judge(seen, Memory(), AgentSettings(), Limits(), self._host.now())

    def perform(self, member: str, request: Request, progress: Progress) -> Outcome:
        from console.actions import kinds
        from console.actions.context import ActionContext
        from console.host import writing

        try:
            with ExitStack() as stack:
                if request.writes:
                    stack.enter_context(writing.locked(self.target.home))
                report = self.report(member)
                if report.seen.blind:
                    raise Refusal(report.seen.blind.why)
                handler = kinds.handler_for(report.seen.kind, request)
                outcome = handler(
                    ActionContext(self.target, self._host, report, lambda: self.report(member), progress), request
                )
        except Refusal as error:
            outcome = refused(str(error))
        except Exception as error:
            outcome = refused(
                f"engram-console failed ({type(error).__name__}: {safe_line(str(error), 100)}); check its state"
            )
        return replace(outcome, at=self._host.now())
