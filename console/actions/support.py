"""Which kinds of loop have which action. The first frame asks, so this loads no handler."""

from typing import NamedTuple, assert_never

from console.model.keys import Action
from console.model.observation import Kind


class Support(NamedTuple):
    kinds: tuple[Kind, ...]
    why_not: str = "cannot do that"  # completes "a loop of kind …", for any other kind


def support_for(action: Action) -> Support | None:
    """None for what the console does by itself, without the agent's side. An action left out fails mypy."""
    match action:
        case Action.TRIAGE | Action.REPORT | Action.DOCTOR | Action.PEEK | Action.END:
            return Support(tuple(Kind))
        case Action.ATTACH | Action.ANSWER | Action.SAY | Action.INTERRUPT:
            return Support((Kind.ENGRAM, Kind.ASPIRATIONS, Kind.CLAUDE), "does not record which terminal it runs in")
        case Action.REVIVE:
            return Support(
                (Kind.ENGRAM, Kind.CLAUDE), "is not woken by a typed <loop-wake> line; triage gives its next step"
            )
        case Action.MODE | Action.USER | Action.AUTO | Action.CLEAR:
            return Support((Kind.ENGRAM,), "has no presence gate, so an override would mean nothing to it")
        case Action.UNDO:
            return Support((Kind.ENGRAM, Kind.CODEX), "cannot be brought back once ended; start it again")
        case Action.STEWARD:
            return Support((Kind.ENGRAM, Kind.CODEX), "has no ENGRAM home, so it has no steward")
        case Action.MUTE | Action.DETAILS | Action.EVENTS | Action.SESSIONS | Action.FILTER | Action.HELP | Action.QUIT:
            return None
        case Action.MARK | Action.ALIKE:
            return None
        case _:
            assert_never(action)


def lacks(kind: Kind, action: Action) -> str:
    """Why this kind of loop has no such action. Empty if it has."""
    support = support_for(action)
    return f"a loop of kind {kind} {support.why_not}" if support and kind not in support.kinds else ""
