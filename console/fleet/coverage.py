"""Whether a watcher would alert for each agent, and what has become of its alert."""

import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

from console.fleet.fleet import Fleet
from console.fleet.older_watcher import HomeLocks, running_older_watcher
from console.fleet.watcher_notes import WatcherNotes, is_live
from console.host.files import reason
from console.judge.alerts import MUTED
from console.model.alerts import AgentAlert, AlertStatus, Fitness
from console.model.report import Report

_UNFIT = {
    Fitness.STALLED: "its watcher has stopped looking or judging; read the watcher's output",
    Fitness.NO_CHANNEL: "its watcher has no alert channel; set alerts.notify or alerts.exec",
}


@dataclass(frozen=True)
class Coverage:
    """What the running watchers said at one moment."""

    watchers: int = 0
    fitness: dict[str, Fitness] = field(default_factory=dict)  # of each claimed agent's watcher
    alerts: dict[str, AgentAlert] = field(default_factory=dict)
    troubles: tuple[str, ...] = ()  # of the watchers that answer for our agents, such as a failing channel
    channels: dict[str, dict[str, str]] = field(default_factory=dict)  # `WatcherNote.channels`, by agent
    doubt: str = ""  # why a watcher could be running with no note to show for it

    def covers(self, report: Report) -> bool:
        return self.fitness.get(report.key, Fitness.STALLED) >= Fitness.IMPAIRED

    def uncovered(self, reports: Iterable[Report]) -> int:
        return sum(not self.covers(report) for report in reports)

    def alert_of(self, report: Report, now: float) -> AgentAlert:
        said = self.alerts.get(report.key)
        if not self.covers(report):
            return AgentAlert(AlertStatus.UNCOVERED, self._why_uncovered(report))
        if report.memory.muted_until > now:
            return AgentAlert(AlertStatus.MUTED, MUTED, said and said.sent_at)
        if not report.verdict.state.troubled:
            return AgentAlert(AlertStatus.NONE)
        return said or AgentAlert(AlertStatus.HELD, "its watcher has not yet reported this trouble")

    def _why_uncovered(self, report: Report) -> str:
        if (fitness := self.fitness.get(report.key)) is not None:
            return _UNFIT[fitness]
        if self.doubt:
            return f"it cannot be told whether a watcher covers it, since {self.doubt}"
        if self.watchers:
            return "no running watcher watches this agent"
        return "no watcher is running; start engram-console watch"


def read_coverage(fleet: Fleet) -> Coverage:
    """Blocks. Not for a watcher's own process: closing the lock file would drop its locks."""
    if not fleet.journal.path:
        return Coverage()
    folder = os.path.dirname(fleet.journal.path)
    reports, files = fleet.reports(), WatcherNotes(folder)
    notes, doubt = [], ""
    try:
        notes = [note for note in files.read().values() if is_live(note, fleet.host.processes)]
        if {report.key for report in reports}.difference(*(note.claims for note in notes)):
            files.try_writing()
    except OSError as error:
        doubt = f"{files.folder} cannot be used: {reason(error)}"
    fitness: dict[str, Fitness] = {}
    alerts: dict[str, AgentAlert] = {}
    channels: dict[str, dict[str, str]] = {}
    troubles = []
    with closing(HomeLocks(folder)) as locks:
        homes = locks.share({report.home_key for report in reports}) if locks.any_taken() else set()
    older = running_older_watcher(fleet.journal, fleet.host) if homes else None
    if older:
        keys = [report.key for report in reports if report.home_key in homes and older.watches(report)]
        fitness |= dict.fromkeys(keys, Fitness.FIT)
        alerts |= dict.fromkeys(keys, AgentAlert(AlertStatus.HELD, "its watcher is too old to say what it has sent"))
        troubles.append(older.trouble)
    for note in sorted(notes, key=lambda note: note.fitness):
        fitness |= dict.fromkeys(note.claims, note.fitness)
        alerts |= note.alerts
        channels |= dict.fromkeys(note.claims, note.channels)
        if any(report.key in note.claims for report in reports):
            troubles.append(note.trouble)
    said = tuple(dict.fromkeys(filter(None, troubles)))
    watchers = len(notes) + 1 if older else len(notes)
    return Coverage(watchers, fitness, alerts, said, channels, doubt)
