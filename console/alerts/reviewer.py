"""Brings the agents that a watcher answers for before its alerter and its mender."""

import time

from console.alerts.alerter import Alerter
from console.alerts.lease import Lease
from console.alerts.mending import Mender
from console.fleet.fleet import Fleet
from console.fleet.listing import is_dismissed
from console.host.background import note_failure
from console.host.pauses import pauses_so_far
from console.judge.alerts import Alert
from console.model.alerts import home_in
from console.model.report import Report
from console.model.settings import AlertSettings

LOOK_AFTER_PAUSE = 2


class Reviewer:
    """For one thread."""

    def __init__(self, fleet: Fleet, lease: Lease, alerter: Alerter, mender: Mender) -> None:
        self._fleet = fleet
        self._lease = lease
        self._alerter = alerter
        self._mender = mender
        self._pauses = pauses_so_far()
        self._resumed_at = 0.0
        self._looking_until = 0.0

    @property
    def is_catching_up(self) -> bool:
        """We were stopped, or the host slept, and the reports may be from before that."""
        return time.monotonic() < self._looking_until

    def held_reports(self) -> list[Report]:
        return [report for report in self._fleet.reports() if report.key in self._lease.held]

    def wanted(self) -> set[str]:
        """The listed agents, and those of which we or an earlier watcher still had something to say."""
        keys = {report.key for report in self._fleet.reports()}
        keys |= self._alerter.state.open_keys() & self._lease.held
        names = {name.casefold() for name in self._fleet.roster.names}
        homes = self._fleet.homes
        left = self._lease.shared.state
        for key in left.open_keys() - keys:
            episode = left.episodes.get(key)
            is_named = episode is not None and episode.name.casefold() in names
            if (is_named or not names) and home_in(key, homes):
                keys.add(key)
        return keys

    def review(self, settings: AlertSettings) -> None:
        now = self._fleet.now()
        self._notice_a_pause(now)
        if self.is_catching_up or not self._lease.valid:
            return
        stale = [each.key for each in self.held_reports() if self._fleet.looked_at(each) < self._resumed_at]
        reports = self.held_reports()
        self._alerter.review(reports, self._sort_out_unlisted(reports, now), settings, now)
        self._alerter.lose_track(stale)
        for report in reports:
            self._mend(report, settings, now)

    def _notice_a_pause(self, now: float) -> None:
        self._resumed_at = min(self._resumed_at, now)  # the clock may have been set back
        if pauses_so_far() == self._pauses:
            return
        self._pauses = pauses_so_far()
        self._resumed_at = now
        self._looking_until = time.monotonic() + LOOK_AFTER_PAUSE
        self._alerter.lose_track(self._alerter.episodes)

    def _mend(self, report: Report, settings: AlertSettings, now: float) -> None:
        episode = self._alerter.episodes.get(report.key)
        if episode is None and not report.memory.tries:
            return
        try:
            self._mender.consider(report, episode, settings, now)
        except Exception as error:
            note_failure(f"mending {report.name}", error)

    def _sort_out_unlisted(self, reports: list[Report], now: float) -> set[str]:
        """Closes the episodes of agents that left the list for a good reason, and returns those that just vanished."""
        gone = set()
        for key in (self._lease.held & self._alerter.episodes.keys()) - {report.key for report in reports}:
            if self._was_let_go(key):
                self._alerter.close_episode(key)
            elif not self._fleet.ready.is_set():
                continue
            elif key in self._fleet.homes and not self._alerter.episodes[key].needed_person:
                self._home_is_back(key, reports, now)
            else:
                gone.add(key)
        return gone

    def _was_let_go(self, key: str) -> bool:
        """It has left the settings, was dismissed, or is a plain loop that another agent now stands for."""
        if not home_in(key, self._fleet.homes):
            return True
        hidden = self._fleet.report(key)
        return hidden is not None and (is_dismissed(hidden) or hidden.seen.unclaimed)

    def _home_is_back(self, home: str, reports: list[Report], now: float) -> None:
        """A home that could not be seen was listed in place of its agents, which now speak for themselves."""
        well = [each for each in reports if each.home_key == home and not each.verdict.state.troubled]
        if self._alerter.episodes[home].told and well:
            self._alerter.announce(Alert("recovered", well), now)
        self._alerter.close_episode(home)
