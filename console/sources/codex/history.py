"""A Codex loop's past as events, from its rollout."""

from console.host import lines
from console.host.files import MEGABYTE, opened
from console.model import events
from console.model.base import Refusal
from console.model.codex import GoalStatus
from console.model.work import ReachedGoal
from console.sources.codex import places
from console.sources.codex.reader import RolloutReader
from console.sources.codex.subagents import SubagentWork
from console.sources.evidence import unreadable
from console.sources.history_request import HistoryRequest

_PROGRESS_EVERY = 2 * MEGABYTE


def tell_history(request: HistoryRequest) -> None:
    """Raises Refusal."""
    path = request.session.path
    request.tell(events.SessionRenewed(0, 0, path, is_same_conversation=True))
    try:
        with opened(path) as (descriptor, info):
            _tell_records(request, descriptor, info.st_size)
    except OSError as error:
        raise Refusal(unreadable(path, error)) from None
    if request.extras is None:
        return
    SubagentWork(path, request.since, *request.extras).read()
    goal = request.seen.codex_goal
    if goal and goal.status is GoalStatus.COMPLETE:  # only its database records that
        request.extras.tell_of_a_deed(ReachedGoal(goal.updated, goal.objective))


def _tell_records(request: HistoryRequest, descriptor: int, size: int) -> None:
    start = places.own_turn_before(descriptor, size, request.since)
    has_a_goal = request.seen.codex_goal is not None
    reader = RolloutReader(
        request.tell,
        has_a_goal=has_a_goal,
        tokens_before=places.tokens_before(descriptor, start),
        tell_of_a_deed=request.extras.tell_of_a_deed if request.extras else None,
    )
    reported = start
    for offset, _, data in lines.forwards(descriptor, start, size):
        reader.read(data, offset)
        if offset - reported > _PROGRESS_EVERY:
            reported = offset
            request.progress((offset - start) / (size - start))
