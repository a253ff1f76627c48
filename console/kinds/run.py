"""A command that `engram-console run` repeats."""

from console.actions.context import Handlers
from console.judge.kinds.run import RULES, left_to_a_person
from console.kinds.kind import HAS_IT, NO_STEWARD, NO_UNDO, LoopKind, Support
from console.sources.past import PastSource
from console.sources.records import ClientRecords
from console.sources.run.log import tell_history
from console.sources.run.quota import RunQuota
from console.sources.run.reader import RUN_LOG
from console.sources.run.source import RUN, RunSource
from console.views.panels import plain, presence, run

_TAKES_NO_INPUT = "gives its command no input; to change what it is told, end it and run it anew"
_RECORDS = ClientRecords(RUN_LOG, RunQuota)


def _load_handlers() -> Handlers:
    from console.actions.run.handlers import HANDLERS

    return HANDLERS


KIND = LoopKind(
    name=RUN,
    comes_and_goes=True,
    source=RunSource,
    rules=RULES,
    records=lambda _: _RECORDS,
    past=PastSource(tell_history, lambda _, session: [session.path]),
    support=Support(
        attach=HAS_IT,
        answer=_TAKES_NO_INPUT,
        say=_TAKES_NO_INPUT,
        interrupt=HAS_IT,
        revive=HAS_IT,
        presence=HAS_IT,
        undo=NO_UNDO,
        steward=NO_STEWARD,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=left_to_a_person,
    panels=(run.COMMAND, run.NEXT_ROUND, presence.PANEL, run.ROUNDS, run.OUTPUT, plain.BUDGET),
)
