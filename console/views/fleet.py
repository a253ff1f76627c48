"""The fleet as a table, a tally and a sentence. `now` is always on our own clock."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from console.model.base import Status
from console.model.engram import Mode
from console.model.session import TaskKind, WakeSource
from console.model.status import AgentStatus, TurnState
from console.model.times import clock, span
from console.model.verdict import Confidence, State
from console.views import doing, strip
from console.views.tones import LOOKS, Line, Tone, badge, dotted, muted, text

NONE = text(muted("–"))
_DOING_WANTS = 24  # beyond its least width


def estimated(status: AgentStatus) -> str:
    """The sign that goes before the time of a wake that is only estimated."""
    if status.wake and status.wake.source in (WakeSource.ESTIMATED, WakeSource.FALLBACK):
        return "~"
    return ""


def _name(status: AgentStatus, _: float) -> Line:
    return text((status.name, Tone.STRONG if status.verdict.state.troubled else Tone.PLAIN))


def squeezed(name: Line, width: int) -> Line:
    """Cut in the middle, since long names often differ only at the end."""
    if not name:
        return name
    words, tone = name[0]
    if len(words) <= width or width <= 6:
        return name
    head = width // 2
    tail = width - head - 1
    return text((f"{words[:head]}…{words[-tail:]}", tone))


def state_badge(state: State, words: str = "") -> Line:
    """Health is quiet: only its glyph has a colour."""
    if state.rank <= State.LATE.rank:
        return text(badge(state, words))
    glyph, tone = LOOKS[state]
    return text((f"{glyph} ", tone), words or state)


def _state(status: AgentStatus, _: float) -> Line:
    line = state_badge(status.verdict.state)
    if status.verdict.confidence is Confidence.LIKELY:
        line += text(muted("~"))
    if status.findings:
        line += text((" !", Tone.WARN))
    return line


def _for(status: AgentStatus, now: float) -> Line:
    return text(span(now - status.verdict.since)) if status.verdict.since else NONE


def _wake(status: AgentStatus, now: float) -> Line:
    state = status.verdict.state
    wake = status.wake
    if wake is None:
        return text(("nothing armed", Tone.BAD)) if state is State.DEAD else NONE
    if wake.due >= now:
        return text(f"in {estimated(status)}{span(wake.due - now)}")
    if status.turn in (TurnState.WORKING, TurnState.WAITING):
        return text(muted(f"held for {span(now - wake.due)}"))
    if now < wake.due + wake.slack + 2:
        return text("due now")
    tone = LOOKS[state][1] if state.needs_person else Tone.WARN
    return text((f"{estimated(status)}{span(now - wake.due)} overdue", tone))


def _doing(status: AgentStatus, now: float) -> Line:
    return doing.doing(status, now) or NONE


def _context(status: AgentStatus, _: float) -> Line:
    return doing.context(status) or NONE


def _marker(status: AgentStatus, now: float) -> Line:
    marker = status.seen.marker
    if marker is None or marker.status is Status.ABSENT or status.seen.blind:
        return NONE
    if marker.status is not Status.PRESENT:
        return text((marker.status, Tone.WARN))
    return text(muted(span(now - (marker.written or now))))


def _presence(status: AgentStatus, now: float) -> Line:
    gate = status.gate
    if gate is None:
        return NONE
    left = ""
    if gate.override:
        left = f" {span(gate.override.expires - now)}" if gate.override.expires else " ∞"
    return text((f"{gate.mode}{left}", Tone.BUSY if gate.mode is Mode.USER or left else Tone.MUTED))


def _monitors(status: AgentStatus, _: float) -> Line:
    well = sum(monitor.health.well for monitor in status.monitors)
    total = len(status.monitors)
    if not total:
        return NONE
    return text(muted(f"{well}/{total}")) if well == total else text((f"{well}/{total} !", Tone.WARN))


def _fairies(status: AgentStatus, _: float) -> Line:
    number = sum(task.kind is TaskKind.FAIRY for task in status.tasks)
    return text(str(number)) if number else NONE


def _steward(status: AgentStatus, _: float) -> Line:
    return text(status.steward.active.regime) if status.steward and status.steward.active else NONE


def _forum(status: AgentStatus, _: float) -> Line:
    published = status.standing.published if status.standing else None
    if not published:
        return NONE
    return text(muted(f"{published.state} (stale)" if published.stale else published.state))


def _kind(status: AgentStatus, _: float) -> Line:
    return text(muted(status.seen.kind))


class Column(NamedTuple):
    title: str
    width: int
    cell: Callable[[AgentStatus, float], Line]
    keep: int  # the higher, the sooner it is dropped from a narrow screen
    ticks: bool = False  # it counts seconds; any other changes only with the status, or with a step of the strip
    blank: tuple[Line, ...] = (NONE,)  # the column gives way if every agent's cell is one of these


DOING = Column("DOING", 24, _doing, 1)  # at least so wide: it takes the room that the others leave
COLUMNS = (
    Column("AGENT", 8, _name, 0),
    Column("STATE", 13, _state, 0),
    Column("FORUM SAYS", 10, _forum, 4),
    Column("KIND", 11, _kind, 6, blank=(text(muted("engram")),)),
    Column("FOR", 5, _for, 1, ticks=True),
    DOING,
    Column("NEXT WAKE", 14, _wake, 2, ticks=True),
    Column("CONTEXT", 7, _context, 3),
    Column("MARKER", 7, _marker, 7, ticks=True),
    Column("PRESENCE", 9, _presence, 4, ticks=True),
    Column("MONITORS", 8, _monitors, 5),
    Column("FAIRIES", 7, _fairies, 8),
    Column("STEWARD", 12, _steward, 9),
    Column(strip.TITLE, len(strip.TITLE), strip.around_now, 3, blank=(strip.EMPTY,)),
)


def columns_for(statuses: list[AgentStatus], now: float) -> list[Column]:
    """Without those that are empty for every agent."""
    return [
        column
        for column in COLUMNS
        if column.keep == 0 or any(column.cell(status, now) not in column.blank for status in statuses)
    ]


def fitting(columns: list[Column], room: int, gap: int) -> list[Column]:
    """As many as fit, with DOING as wide as is left. The lesser columns go before it is cut short."""
    kept = list(columns)

    def spare() -> int:
        return room - sum(column.width + gap for column in kept)

    while len(kept) > 2:
        least = max(reversed(kept), key=lambda column: column.keep)
        if spare() >= (_DOING_WANTS if least.keep > 3 and DOING in kept else 0):
            break
        kept.remove(least)
    return [column._replace(width=column.width + spare()) if column is DOING else column for column in kept]


def forum_line(status: AgentStatus, now: float) -> Line:
    standing = status.standing
    if standing is None:
        return ()
    parts = []
    for baton in standing.batons:
        held_for = f" for {span(now - baton.since)}" if baton.since else ""
        parts.append(f"{baton.holder} holds {baton.title}{held_for}")
    if standing.published:
        said = " ".join(filter(None, (standing.published.state, standing.published.activity)))
        if said:
            parts.append(f"it says: {said}")
    return text(muted("Forum: "), *dotted(*parts))


def tally(statuses: list[AgentStatus]) -> list[tuple[State, str]]:
    """`1 dead`, `4 well`: each state that is not plainly well stands by itself."""
    states = Counter(status.verdict.state for status in statuses)
    well = sum(number for state, number in states.items() if _is_well(state))
    parts = [(state, f"{states[state]} {state}") for state in State if states[state] and state.rank <= State.LATE.rank]
    if well:
        parts.append((State.SLEEPING, f"{well} well"))
    if states[State.OFF]:
        parts.append((State.OFF, f"{states[State.OFF]} off"))
    return parts


def headline(status: AgentStatus, now: float) -> str:
    """`ada has been dead since 08:20.`"""
    verdict = status.verdict
    state = f"{'probably ' if verdict.confidence is Confidence.LIKELY else ''}{verdict.state}"
    if verdict.state is State.UNKNOWN:
        return f"{status.name} cannot be seen."
    if verdict.state is State.RUNAWAY:
        state = "running away"
    if verdict.since is None or verdict.state.rank > State.LATE.rank:
        return f"{status.name} is {state}."
    return f"{status.name} has been {state} since {clock(verdict.since, now)}."


def _is_well(state: State) -> bool:
    return State.LATE.rank < state.rank < State.OFF.rank


def _is_estimate(status: AgentStatus) -> bool:
    return status.verdict.confidence is not Confidence.PROVEN or bool(estimated(status))


def _well_words(statuses: list[AgentStatus]) -> str:
    """`3 well, 1 ~well`: those that are only estimated to be well are counted apart."""
    well = [status for status in statuses if _is_well(status.verdict.state)]
    guessed = sum(_is_estimate(status) for status in well)
    counts = {"well": len(well) - guessed, "~well": guessed}
    return ", ".join(f"{number} {word}" for word, number in counts.items() if number)


def status_line(statuses: list[AgentStatus]) -> str:
    """For a tmux status bar, where `#` begins a format."""
    parts = []
    for state, words in tally(statuses):
        names = [status.name[:16] for status in statuses if status.verdict.state is state]
        if _is_well(state):
            words = _well_words(statuses)
        elif state.troubled and len(names) <= 2:
            words = f"{','.join(names)} {state}"
        label, _ = badge(state, words)
        parts.append(label)
    return "  ".join(parts).replace("#", "＃") or "? no agents"
