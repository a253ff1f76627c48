"""Agents that work together: our verdicts beside the forum's board. Nothing here changes a verdict."""

from collections.abc import Iterator

from console.judge.findings.cadence import slowest
from console.model.forum import Baton, Board, Standing
from console.model.session import TaskKind
from console.model.status import AgentStatus
from console.model.verdict import Code, Finding, State


def _waits_on_others(status: AgentStatus) -> bool:
    """It has no heartbeat, or too slow a one."""
    if status.verdict.state is State.ON_CALL:
        return True
    marker = status.seen.marker
    wake = status.wake
    pace = max((wake and wake.delay) or 0, marker.cadence if marker and marker.declared else 0)
    resting = status.verdict.state in (State.SLEEPING, State.SUSPENDED)
    return resting and pace > slowest(any(task.kind is TaskKind.FAIRY for task in status.tasks))


def _finding(baton: Baton, ours: dict[str, AgentStatus], board: Board) -> Finding | None:
    holder = ours.get(baton.holder)
    if holder and (holder.verdict.state.needs_person or holder.verdict.state is State.OFF):
        summary = f"{baton.holder} holds the baton for {baton.title}, and is {holder.verdict.state}."
        return Finding(Code.BATON_STALLED, summary)
    if baton.holder and not holder:
        if baton.holder in baton.participants and baton.holder in board.published:  # an agent that we do not watch
            return None
        summary = f"{baton.title} waits for {baton.holder}, who holds its baton and is none of these agents."
        return Finding(Code.BATON_WAITING, summary)
    involved = {baton.holder, *baton.participants} - {""}
    if len(baton.participants) > 1 and all(name in ours and _waits_on_others(ours[name]) for name in involved):
        summary = f"On {baton.title}, {' and '.join(baton.participants)} each wait for another to move first."
        return Finding(Code.MUTUAL_WAIT, summary)
    return None


def standings(statuses: list[AgentStatus], board: Board) -> Iterator[tuple[AgentStatus, Standing, list[Finding]]]:
    """For each agent that the forum knows: its standing there, and what that shows."""
    ours = {name.lower(): status for status in statuses for name in (status.seen.name, status.name)}
    for status in statuses:
        names = [name for name in (status.name.lower(), status.seen.name.lower()) if ours[name] is status]
        batons = tuple(baton for baton in board.batons if not {baton.holder, *baton.participants}.isdisjoint(names))
        published = next(filter(None, map(board.published.get, names)), None)
        found = [finding for baton in batons if (finding := _finding(baton, ours, board))]
        if published or batons:
            yield status, Standing(published, batons), found
