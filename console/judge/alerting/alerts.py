"""When a verdict becomes an alert. Times here are on the watcher's clock."""

from typing import NamedTuple

from msgspec.structs import replace

from console.model.alerts import Episode
from console.model.settings import AlertSettings
from console.model.status import AgentStatus
from console.model.times import MINUTE
from console.model.verdict import Cause, State

UNKNOWN_HOLD = 5 * MINUTE
GATHER = 2  # so that agents which fall together are seen together
LONGEST_SETTLING = 30
RESUME_TAKES = MINUTE
MUTED = "its alerts are muted"
_DATING_ERROR = 1  # a remote time moves a little with each measure of the clocks
_SHARED = (Cause.USAGE_LIMIT, Cause.API_ERROR, Cause.AUTH, Cause.BILLING, Cause.UNREACHABLE, Cause.PROCESS_GONE)


class Alert(NamedTuple):
    event: str  # alert or recovered
    agents: list[AgentStatus]
    repeat: bool = False


class Waiting(NamedTuple):
    """An alert that will be sent if the trouble lasts."""

    status: AgentStatus
    due: float
    repeat: bool
    after_a_message: bool = False  # a person has started the hold again


def trouble_of(status: AgentStatus) -> str:
    return f"{status.verdict.state}/{status.verdict.cause}"


def is_same_death(status: AgentStatus, died_at: float | None, died_of: str | None) -> bool:
    """Whether an agent that was dead since then still is, if by another cause. A resume passes through `wake-lost`."""
    verdict = status.verdict
    turn = status.seen.session.turn if status.seen.session else None
    if verdict.state is not State.DEAD or not (verdict.since and died_at):
        return False
    has_run_no_turn = bool(turn and turn.started <= died_at)  # whoever watched a client go dates that more closely
    return verdict.since <= died_at or (has_run_no_turn and verdict.cause in (Cause.WAKE_LOST, died_of))


def _is_unknown(trouble: str) -> bool:
    return trouble.partition("/")[0] == State.UNKNOWN


def is_muted(status: AgentStatus, now: float) -> bool:
    return status.memory.muted_until > now


def hold_after_a_message(status: AgentStatus, settings: AlertSettings, now: float) -> float:
    """When the hold runs out that a person's last message started again. 0 if there was none.

    The transcript knows who wrote to this agent. The home's presence stamp is moved by any of its sessions.
    """
    seen = status.seen
    typed = None
    if seen.session:
        typed = seen.session.human_at
    elif seen.presence:
        typed = seen.presence.activity
    if typed is None or typed > now + _DATING_ERROR:
        return 0
    return typed + settings.hold


def _fell_again_unseen(episode: Episode, status: AgentStatus, *, watched: bool) -> bool:
    """Whether this trouble began after the one that we told of, and we missed what came between."""
    began = status.verdict.since
    if not (episode.told and began and status.verdict.state.needs_person) or status.undated:
        return False
    if began <= max(episode.told_at, episode.since + _DATING_ERROR):
        return False
    if not watched or _is_unknown(episode.trouble):
        return True
    wake = status.seen.session.wake if status.seen.session else None
    return episode.well_since is None and wake is not None and episode.since < wake.armed_at <= began


def _asks_anew(episode: Episode, status: AgentStatus) -> bool:
    """Whoever answered the alert from afar has no other way to learn of the next prompt."""
    prompt = status.seen.prompt
    return bool(episode.told and episode.prompt and prompt and prompt.identity != episode.prompt)


def _begun_or_renewed(episode: Episode | None, status: AgentStatus, now: float, *, watched: bool) -> Episode:
    since = status.verdict.since or now
    if episode is None:
        # Some deaths are dated at the last sign of life, so for one that we watched the hold runs from now.
        return Episode(trouble_of(status), now if watched else since)
    if _fell_again_unseen(episode, status, watched=watched):
        return replace(episode, trouble=trouble_of(status), changed=since, is_news=True, sent_at=0)
    if _asks_anew(episode, status):
        return replace(episode, changed=now, is_news=True, sent_at=0)
    return episode


def follow(episode: Episode | None, status: AgentStatus, now: float, *, watched: bool) -> Episode | None:
    """The episode after one more look. `watched` says that we had the look before, with no pause since."""
    verdict = status.verdict
    if not verdict.state.troubled:
        if episode is None:
            return None
        return replace(episode, well_since=min(episode.well_since or now, now), gone_since=None)
    trouble = trouble_of(status)
    episode = _begun_or_renewed(episode, status, now, watched=watched)
    if status.seen.prompt:
        episode = replace(episode, prompt=status.seen.prompt.identity)
    if verdict.state.needs_person:
        episode = replace(episode, since=verdict.since or now, needed_person=True)
    return replace(
        episode,
        trouble=trouble,
        noticed=min(episode.noticed, now),  # the clock may have been set back
        told_at=min(episode.told_at, now),
        changed=min(episode.changed, now) if trouble == episode.trouble else now,
        well_since=None,
        gone_since=None,
        muted_until=status.memory.muted_until,
        name=status.name,
        kind=status.seen.kind,
        home=status.seen.home,
    )


def left_to_a_person(episode: Episode, now: float) -> Episode:
    """A person who was told that auto_revive would try is not coming, so it is news that it has stopped."""
    return replace(episode, try_promised=False, is_news=True, changed=now)


def is_over(episode: Episode, status: AgentStatus, settings: AlertSettings, now: float) -> bool:
    """A client in a crash loop looks well for moments, and a notice can give a dead loop one turn: so it must last."""
    state = status.verdict.state
    if episode.well_since is None or (state is State.LATE and episode.told):
        return False
    doubtful = state is State.LATE or (state is State.WORKING and not status.wake)
    needed = max(settings.hold, GATHER) if doubtful else min(settings.hold / 4, LONGEST_SETTLING)
    return now - episode.well_since >= needed


def _news_due(episode: Episode, status: AgentStatus, settings: AlertSettings) -> float:
    """When a trouble that has not been alerted is."""
    unknown = status.verdict.state is State.UNKNOWN
    gather = GATHER if episode.is_news or status.verdict.cause in _SHARED else 0
    began = max(episode.noticed, episode.changed)
    is_resumed = status.verdict.cause is Cause.WAKE_LOST  # a revive resumes the session, and only then wakes it
    if not episode.told:
        hold = settings.hold if episode.needed_person else UNKNOWN_HOLD
        if is_resumed and status.memory.tries:
            hold = max(hold, RESUME_TAKES)
        return episode.noticed + max(hold, gather)
    if not unknown and all(map(_is_unknown, episode.told)):
        return episode.noticed + settings.hold
    if is_resumed:
        return began + max(settings.hold, RESUME_TAKES)
    # The person knows that the agent needs them, so a further cause is news only once it has lasted.
    return began + max(UNKNOWN_HOLD if unknown else settings.hold, gather)


def next_alert(episode: Episode, status: AgentStatus, settings: AlertSettings, now: float) -> Waiting | None:
    choices = []
    if episode.is_news or episode.trouble not in episode.told:
        choices.append(Waiting(status, _news_due(episode, status, settings), repeat=False))
    if episode.told and settings.repeat:
        choices.append(Waiting(status, episode.told_at + settings.repeat, repeat=True))
    if not choices:
        return None
    first = min(choices, key=lambda waiting: waiting.due)
    not_before = hold_after_a_message(status, settings, now)
    if not_before > first.due:
        return first._replace(due=not_before, after_a_message=True)
    return first


def ripe_alerts(waiting: list[Waiting], now: float) -> list[Alert]:
    """One alert for each trouble. Agents that fell to a shared cause go with the first of them to be due."""
    groups: dict[tuple[str, bool], list[Waiting]] = {}
    for each in waiting:
        groups.setdefault((trouble_of(each.status), each.repeat), []).append(each)
    alerts = []
    for (_, repeat), group in groups.items():
        if ripe := [each for each in group if each.due <= now]:
            fallen = group if ripe[0].status.verdict.cause in _SHARED else ripe
            alerts.append(Alert("alert", [each.status for each in fallen], repeat))
    return alerts


def told(episode: Episode, now: float, *, try_promised: bool) -> Episode:
    troubles = episode.told if episode.trouble in episode.told else (*episode.told, episode.trouble)
    return replace(episode, told=troubles, told_at=now, is_news=False, try_promised=try_promised)
