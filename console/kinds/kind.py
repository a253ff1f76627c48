"""All that the console needs to know of a kind of loop. No field has a default, so mypy names what a kind lacks."""

from collections.abc import Callable
from typing import assert_never

from msgspec import Struct

from console.actions.context import Handler, Handlers
from console.judge.alerting.unattended import LeftToAPerson
from console.judge.case import RuleSet
from console.model.action import BaseRequest
from console.model.keys import Action
from console.model.observation import Observation
from console.sources.past import PastSource
from console.sources.records import ClientRecords
from console.sources.source import Source
from console.views.panels.panel import SixPanels

HAS_IT = ""
NO_GATE = "has no presence gate, so an override would mean nothing to it"
NO_UNDO = "cannot be brought back once ended; start it again"
NO_STEWARD = "has no ENGRAM home, so it has no steward"


class Support(Struct, frozen=True, kw_only=True):
    """For each action, HAS_IT or why not, in words that complete "a loop of this kind …"."""

    attach: str
    answer: str
    say: str
    interrupt: str
    revive: str
    presence: str
    undo: str
    steward: str

    def why_not(self, action: Action) -> str:
        match action:
            case Action.ATTACH:
                return self.attach
            case Action.ANSWER:
                return self.answer
            case Action.SAY:
                return self.say
            case Action.INTERRUPT:
                return self.interrupt
            case Action.REVIVE:
                return self.revive
            case Action.MODE | Action.USER | Action.AUTO | Action.CLEAR:
                return self.presence
            case Action.UNDO:
                return self.undo
            case Action.STEWARD:
                return self.steward
            case Action.TRIAGE | Action.REPORT | Action.DOCTOR | Action.PEEK | Action.END:
                return HAS_IT  # every kind must
            case Action.MUTE | Action.DETAILS | Action.EVENTS | Action.SESSIONS | Action.FILTER:
                return HAS_IT  # the console does these by itself
            case Action.HELP | Action.QUIT | Action.MARK | Action.ALIKE | Action.ACTIVITY:
                return HAS_IT
            case _:
                assert_never(action)


class LoopKind(Struct, frozen=True, kw_only=True):
    name: str  # as in `status --json`, and in its observations
    comes_and_goes: bool  # once off it is finished, and no agent at rest: it is folded away, and later let go
    source: type[Source]  # reads the homes that hold such loops; kinds may share one
    rules: RuleSet
    records: Callable[[Observation], ClientRecords]  # of the client that wrote its session
    past: PastSource
    support: Support
    load_handlers: Callable[[], Handlers]  # called at the first action, so that the first frame does not wait for them
    left_to_a_person: LeftToAPerson | None  # None if a watcher never mends such a loop
    panels: SixPanels

    def handler_of(self, request: type[BaseRequest]) -> Handler | None:
        """Every kind's past is read in the same way. The screen reads pasts at once, and needs no action for that."""
        from console.actions import recall

        return recall.HANDLERS.get(request) or self.load_handlers().get(request)

    def lacks(self, action: Action) -> str:
        """Why this kind of loop has no such action. Empty if it has."""
        why = self.support.why_not(action)
        return f"a loop of kind {self.name} {why}" if why else ""
