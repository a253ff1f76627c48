"""When a verdict becomes an alert. Times here are on the watcher's clock."""

from typing import NamedTuple

from msgspec.structs import replace

from console.model.alerts import Episode
from console.model.engram import Config
from console.model.keys import Action
from console.model.report import Report
from console.model.settings import AlertSettings
from console.model.times import DAY, MINUTE
from console.model.verdict import Cause, State

UNKNOWN_HOLD = 5 * MINUTE
GATHER = 2  # so that agents which fall together are seen together
REVIVE_AFTER = 10
_SHARED = (Cause.USAGE_LIMIT, Cause.API_ERROR, Cause.AUTH, Cause.BILLING, Cause.UNREACHABLE, Cause.PROCESS_GONE)
_REVIVABLE = (
    Cause.NO_REARM,
    Cause.WAKE_LOST,
    Cause.WAKE_MISSED,
    Cause.API_ERROR,
    Cause.USAGE_LIMIT,
    Cause.MONITOR_DOWN,
)


class Alert(NamedTuple):
    event: str  # alert or recovered
    agents: list[Report]
    repeat: bool = False


def _trouble(report: Report) -> str:
    return f"{report.verdict.state}/{report.verdict.cause}"


def _person_is_there(report: Report, now: float) -> bool:
    seen = report.seen
    typed = seen.presence.activity if seen.presence else seen.session and seen.session.human_at
    cooldown = (seen.engram.config if seen.engram else Config()).cooldown
    # A loop that defers itself stamps each of its own wakes as a person's.
    return bool(typed and 0 <= now - typed < cooldown and report.verdict.cause is not Cause.NO_PROGRESS)


def _quiet(report: Report, now: float) -> bool:
    return report.memory.muted_until > now or _person_is_there(report, now)


def _hold(report: Report, settings: AlertSettings) -> float:
    return UNKNOWN_HOLD if report.verdict.state is State.UNKNOWN else settings.hold


def _followed(episode: Episode | None, report: Report, now: float, *, watched: bool) -> Episode | None:
    if not report.verdict.state.troubled:
        return episode and replace(episode, well_since=episode.well_since or now)
    if episode and episode.trouble == _trouble(report):
        return replace(episode, well_since=None)
    # Some deaths are dated at the last sign of life, so for one that we watched the hold runs from now.
    noticed = now if watched or not report.verdict.since else min(report.verdict.since, now)
    return replace(episode or Episode("", 0), trouble=_trouble(report), noticed=noticed, well_since=None)


def _recovered(episode: Episode, report: Report, settings: AlertSettings, now: float) -> bool:
    """A notice can give a dead loop one turn, so a turn alone is no recovery until it has armed or lasted."""
    if episode.well_since is None or (report.verdict.state is State.LATE and episode.told):
        return False
    unarmed_turn = report.verdict.state is State.WORKING and not report.wake
    return not unarmed_turn or now - episode.well_since >= max(settings.hold, GATHER)


def review(
    episodes: dict[str, Episode], reports: list[Report], watched: set[str], settings: AlertSettings, now: float
) -> tuple[dict[str, Episode], list[Alert]]:
    """The episodes as they now stand, and what to send. `watched` are the agents seen at the previous review."""
    current: dict[str, Episode] = {}
    recovered: list[Report] = []
    waiting: dict[tuple[str, bool], list[tuple[Report, float]]] = {}
    for report in reports:
        episode = _followed(episodes.get(report.key), report, now, watched=report.key in watched)
        if episode and _recovered(episode, report, settings, now):
            recovered += [report] * bool(episode.told)
        elif episode:
            current[report.key] = episode
            if report.verdict.state.troubled and not _quiet(report, now):
                repeat = episode.trouble in episode.told
                due = episode.noticed + max(_hold(report, settings), GATHER * (report.verdict.cause in _SHARED))
                if not repeat or settings.repeat:
                    due = episode.told_at + settings.repeat if repeat else due
                    waiting.setdefault((episode.trouble, repeat), []).append((report, due))
    alerts = [Alert("recovered", recovered)] if recovered else []
    for (trouble, repeat), group in waiting.items():
        if ripe := [report for report, due in group if due <= now]:
            fallen = [report for report, _ in group] if ripe[0].verdict.cause in _SHARED else ripe
            alerts.append(Alert("alert", fallen, repeat))
            for report in fallen:
                episode = current[report.key]
                current[report.key] = replace(episode, told=tuple({*episode.told, trouble}), told_at=now)
    return current, alerts


def wants_revive(episode: Episode, report: Report, tries_a_day: int, settings: AlertSettings, now: float) -> bool:
    """Once for each death, within the day's cap. A cancelled wake is left alone: someone may have meant it."""
    verdict = report.verdict
    curable = verdict.state is State.DEAD and verdict.cause in _REVIVABLE and verdict.remedy == Action.REVIVE
    tries = sum(now - at < DAY for at in report.memory.revives)
    ripe = now - episode.noticed >= min(settings.hold, REVIVE_AFTER) and episode.revived_for != verdict.since
    return curable and ripe and tries < tries_a_day and not _quiet(report, now)
