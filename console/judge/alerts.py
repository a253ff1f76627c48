"""When a verdict becomes an alert. Times here are on the watcher's clock."""

from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from console.model.alerts import Episode
from console.model.engram import Config
from console.model.report import Report
from console.model.settings import AlertSettings
from console.model.times import MINUTE
from console.model.verdict import Cause, State

UNKNOWN_HOLD = 5 * MINUTE
GATHER = 2  # so that agents which fall together are seen together
LONGEST_SETTLING = 30
RESUME_TAKES = MINUTE
_SHARED = (Cause.USAGE_LIMIT, Cause.API_ERROR, Cause.AUTH, Cause.BILLING, Cause.UNREACHABLE, Cause.PROCESS_GONE)


class Alert(NamedTuple):
    event: str  # alert or recovered
    agents: list[Report]
    repeat: bool = False


class Quiet(StrEnum):
    """Why nothing is sent of an agent, however long its trouble lasts."""

    MUTED = "its alerts are muted"
    PERSON = "a person has just typed to it"


class Waiting(NamedTuple):
    """An alert that will be sent if the trouble lasts."""

    report: Report
    due: float
    repeat: bool


def trouble_of(report: Report) -> str:
    return f"{report.verdict.state}/{report.verdict.cause}"


def is_same_death(report: Report, died_at: float | None, died_of: str | None) -> bool:
    """Whether an agent that was dead since then still is, if by another cause. A resume passes through `wake-lost`."""
    verdict, turn = report.verdict, report.seen.session and report.seen.session.turn
    if verdict.state is not State.DEAD or not (verdict.since and died_at):
        return False
    has_run_no_turn = bool(turn and turn.started <= died_at)  # whoever watched a client go dates that more closely
    return verdict.since <= died_at or (has_run_no_turn and verdict.cause in (Cause.WAKE_LOST, died_of))


def _is_unknown(trouble: str) -> bool:
    return trouble.partition("/")[0] == State.UNKNOWN


def _person_is_there(report: Report, now: float) -> bool:
    seen = report.seen
    typed = seen.presence.activity if seen.presence else seen.session and seen.session.human_at
    cooldown = (seen.engram.config if seen.engram else Config()).cooldown
    # A loop that defers itself stamps each of its own wakes as a person's.
    return bool(typed and 0 <= now - typed < cooldown and report.verdict.cause is not Cause.NO_PROGRESS)


def quiet(report: Report, now: float) -> Quiet | None:
    if report.memory.muted_until > now:
        return Quiet.MUTED
    return Quiet.PERSON if _person_is_there(report, now) else None


def _recovered_unseen(episode: Episode, report: Report) -> bool:
    """While no watcher ran, it armed a wake and then fell again."""
    wake = report.seen.session and report.seen.session.wake
    return bool(episode.told and wake and episode.told_at < wake.armed_at <= (report.verdict.since or 0))


def follow(episode: Episode | None, report: Report, now: float, *, watched: bool) -> Episode | None:
    """The episode after one more look. `watched` says that we also had the look before."""
    verdict = report.verdict
    if not verdict.state.troubled:
        return episode and replace(episode, well_since=min(episode.well_since or now, now), gone_since=None)
    trouble = trouble_of(report)
    if episode is None or (not watched and _recovered_unseen(episode, report)):
        # Some deaths are dated at the last sign of life, so for one that we watched the hold runs from now.
        episode = Episode(trouble, now if watched else verdict.since or now)
    return replace(
        episode,
        trouble=trouble,
        noticed=min(episode.noticed, now),  # the clock may have been set back
        told_at=min(episode.told_at, now),
        changed=min(episode.changed, now) if trouble == episode.trouble else now,
        needed_person=episode.needed_person or verdict.state.needs_person,
        well_since=None,
        gone_since=None,
        muted_until=report.memory.muted_until,
        name=report.name,
        kind=report.seen.kind,
        home=report.seen.home,
    )


def is_over(episode: Episode, report: Report, settings: AlertSettings, now: float) -> bool:
    """A client in a crash loop looks well for moments, and a notice can give a dead loop one turn: so it must last."""
    state = report.verdict.state
    if episode.well_since is None or (state is State.LATE and episode.told):
        return False
    doubtful = state is State.LATE or (state is State.WORKING and not report.wake)
    needed = max(settings.hold, GATHER) if doubtful else min(settings.hold / 4, LONGEST_SETTLING)
    return now - episode.well_since >= needed


def _news_due(episode: Episode, report: Report, settings: AlertSettings) -> float:
    """When a trouble that has not been alerted is."""
    unknown = report.verdict.state is State.UNKNOWN
    gather = GATHER if report.verdict.cause in _SHARED else 0
    began = max(episode.noticed, episode.changed)
    is_resumed = report.verdict.cause is Cause.WAKE_LOST  # a revive resumes the session, and only then wakes it
    if not episode.told:
        hold = settings.hold if episode.needed_person else UNKNOWN_HOLD
        if is_resumed and report.memory.tries:
            hold = max(hold, RESUME_TAKES)
        return episode.noticed + max(hold, gather)
    if not unknown and all(map(_is_unknown, episode.told)):
        return episode.noticed + settings.hold
    if is_resumed:
        return began + max(settings.hold, RESUME_TAKES)
    # The person knows that the agent needs them, so a further cause is news only once it has lasted.
    return began + max(UNKNOWN_HOLD if unknown else settings.hold, gather)


def next_alert(episode: Episode, report: Report, settings: AlertSettings) -> Waiting | None:
    choices = []
    if episode.trouble not in episode.told:
        choices.append(Waiting(report, _news_due(episode, report, settings), repeat=False))
    if episode.told and settings.repeat:
        choices.append(Waiting(report, episode.told_at + settings.repeat, repeat=True))
    return min(choices, key=lambda waiting: waiting.due, default=None)


def ripe_alerts(waiting: list[Waiting], now: float) -> list[Alert]:
    """One alert for each trouble. Agents that fell to a shared cause go with the first of them to be due."""
    groups: dict[tuple[str, bool], list[Waiting]] = {}
    for each in waiting:
        groups.setdefault((trouble_of(each.report), each.repeat), []).append(each)
    alerts = []
    for (_, repeat), group in groups.items():
        if ripe := [each for each in group if each.due <= now]:
            fallen = group if ripe[0].report.verdict.cause in _SHARED else ripe
            alerts.append(Alert("alert", [each.report for each in fallen], repeat))
    return alerts


def told(episode: Episode, now: float) -> Episode:
    troubles = episode.told if episode.trouble in episode.told else (*episode.told, episode.trouble)
    return replace(episode, told=troubles, told_at=now)
