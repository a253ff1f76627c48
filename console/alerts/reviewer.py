"""Brings the agents that a watcher answers for before its alerter and its mender."""

import time

from console.alerts.alerter import Alerter
from console.alerts.lease import Lease
from console.alerts.mending import Mender
from console.fleet.fleet import Fleet
from console.fleet.listing import is_dismissed
from console.host.background import note_failure
from console.host.pauses import pauses_so_far
from console.judge.alerting.alerts import Alert
from console.model.alerts import home_in
from console.model.settings import AlertSettings
from console.model.status import AgentStatus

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
        """We were stopped, or the host slept, and the statuses may be from before that."""
        return time.monotonic() < self._looking_until

    def held_statuses(self) -> list[AgentStatus]:
        return [status for status in self._fleet.statuses() if status.key in self._lease.held]

    def wanted(self) -> set[str]:
        """The listed agents, and those of which we or an earlier watcher still had something to say."""
        keys = {status.key for status in self._fleet.statuses()}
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
        stale = [each.key for each in self.held_statuses() if self._fleet.looked_at(each) < self._resumed_at]
        statuses = self.held_statuses()
        self._alerter.review(statuses, self._sort_out_unlisted(statuses, now), settings, now)
        self._alerter.lose_track(stale)
        for status in statuses:
            self._mend(status, settings, now)

    def _notice_a_pause(self, now: float) -> None:
        self._resumed_at = min(self._resumed_at, now)  # the clock may have been set back
        if pauses_so_far() == self._pauses:
            return
        self._pauses = pauses_so_far()
        self._resumed_at = now
        self._looking_until = time.monotonic() + LOOK_AFTER_PAUSE
        self._alerter.lose_track(self._alerter.episodes)

    def _mend(self, status: AgentStatus, settings: AlertSettings, now: float) -> None:
        episode = self._alerter.episodes.get(status.key)
        if episode is None and not status.memory.tries:
            return
        try:
            self._mender.consider(status, episode, settings, now)
        except Exception as error:
            note_failure(f"mending {status.name}", error)

    def _sort_out_unlisted(self, statuses: list[AgentStatus], now: float) -> set[str]:
        """Closes the episodes of agents that left the list for a good reason, and returns those that just vanished."""
        gone = set()
        for key in (self._lease.held & self._alerter.episodes.keys()) - {status.key for status in statuses}:
            if self._was_let_go(key):
                self._alerter.close_episode(key)
            elif not self._fleet.ready.is_set():
                continue
            elif key in self._fleet.homes and not self._alerter.episodes[key].needed_person:
                self._home_is_back(key, statuses, now)
            else:
                gone.add(key)
        return gone

    def _was_let_go(self, key: str) -> bool:
        """It has left the settings, was dismissed, or is a plain loop that another agent now stands for."""
        if not home_in(key, self._fleet.homes):
            return True
        hidden = self._fleet.status(key)
        return hidden is not None and (is_dismissed(hidden) or hidden.seen.found_by_sweep)

    def _home_is_back(self, home: str, statuses: list[AgentStatus], now: float) -> None:
        """A home that could not be seen was listed in place of its agents, which now speak for themselves."""
        well = [each for each in statuses if each.home_key == home and not each.verdict.state.troubled]
        if self._alerter.episodes[home].told and well:
            self._alerter.announce(Alert("recovered", well), now)
        self._alerter.close_episode(home)
