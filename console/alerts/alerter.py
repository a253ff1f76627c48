"""Follows each agent's episode, and puts its alerts in the outbox. It has no clock, thread or file of its own."""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.outbox import Outbox
from console.host.background import note_failure
from console.judge.alerting import alerts as rules
from console.judge.alerting.alerts import Alert, Waiting
from console.kinds.registry import judge
from console.model.alerts import AgentAlert, AlertState, AlertStatus, Episode, PendingAlert
from console.model.encoding import storable_values
from console.model.memory import Memory
from console.model.observation import Blindness, Observation
from console.model.settings import AgentSettings, AlertSettings, Limits
from console.model.status import AgentStatus
from console.model.times import DAY, span
from console.model.verdict import Cause, Confidence, State, Verdict
from console.views.alert_commands import Sender
from console.views.alerts import alert_document

NO_CHANNEL = ""  # such an alert waits for a channel, or for a watcher that has one
GONE_AFTER = 10  # so that a home which is still being read is not taken for an empty one


class Mending(NamedTuple):
    """What auto_revive is doing for an agent."""

    lines: list[str]  # for its alert
    will_try: bool = False


AskMender = Callable[[AgentStatus, float], Mending]


def _verdict_only(key: str, name: str, seen: Observation, verdict: Verdict, now: float) -> AgentStatus:
    """A verdict, and nothing else of the agent."""
    blank = Observation(name, seen.kind, seen.home, blind=Blindness(verdict.summary))
    return replace(judge(blank, Memory(), AgentSettings(), Limits(), now), key=key, name=name, verdict=verdict)


def _stripped(status: AgentStatus, now: float) -> AgentStatus:
    """For a status that our own code failed on."""
    return replace(_verdict_only(status.key, status.name, status.seen, status.verdict, now), memory=status.memory)


def _gone_status(key: str, episode: Episode, now: float) -> AgentStatus:
    summary = f"It went out of sight while in trouble ({episode.trouble})."
    advice = "Check that its home and its session are still there."
    verdict = Verdict(State.UNKNOWN, Cause.NO_EVIDENCE, episode.gone_since, Confidence.UNKNOWN, summary, advice)
    name = episode.name or key
    return _verdict_only(key, name, Observation(name, episode.kind, episode.home), verdict, now)


class Alerter:
    """For one thread. `say` must not block."""

    def __init__(self, outbox: Outbox, say: Callable[[str], None], mending: AskMender, sender: Sender) -> None:
        self.outbox = outbox
        self.episodes: dict[str, Episode] = {}
        self.faulty = False  # the last review lost an agent or an alert to a fault of ours
        self._say = say
        self._mending = mending
        self._sender = sender
        self._watched: set[str] = set()
        self._held: dict[str, str] = {}  # why each agent's first alert waits
        self._reasons_said: dict[str, set[str]] = {}

    @property
    def state(self) -> AlertState:
        return AlertState(dict(self.episodes), self.outbox.pending)

    def adopt(self, state: AlertState) -> None:
        """Goes on from what another watcher, or an earlier run, knew."""
        self.episodes |= state.episodes
        self.lose_track(state.episodes)
        for pending in state.outbox:
            self.outbox.add(pending)

    def forget(self, keys: set[str]) -> None:
        for key in keys:
            self.close_episode(key)
        self._watched -= keys
        self.outbox.forget(keys)

    def lose_track(self, keys: Iterable[str]) -> None:
        """Much may happen to these agents, unseen, before the next review."""
        self._watched.difference_update(keys)

    def close_episode(self, key: str) -> None:
        self.episodes.pop(key, None)
        self._reasons_said.pop(key, None)

    def collect(self, now: float) -> list[PendingAlert]:
        """Returns what the channels have accepted since the last call."""
        accepted = self.outbox.collect(now)
        for alert in accepted:
            for key in () if alert.daily_report else alert.agents:
                episode = self.episodes.get(key)
                if episode and episode.told and not alert.recovery and alert.written >= episode.noticed:
                    self.episodes[key] = replace(episode, sent_at=now)
        return accepted

    def alerts(self, keys: frozenset[str]) -> dict[str, AgentAlert]:
        """What has become of the alert of each of these agents that has an episode."""
        found = {}
        unsent = {key for alert in self.outbox.pending for key in alert.agents}
        for key in keys & self.episodes.keys():
            episode = self.episodes[key]
            if episode.sent_at:
                found[key] = AgentAlert(AlertStatus.SENT, sent_at=episode.sent_at)
            elif key in self._held:
                found[key] = AgentAlert(AlertStatus.HELD, self._held[key])
            elif episode.told and key in unsent:
                found[key] = AgentAlert(AlertStatus.HELD, self.outbox.failure_for(key) or "it is being sent")
            elif episode.told and not episode.is_news:  # by a watcher that did not answer for it then
                found[key] = AgentAlert(AlertStatus.SENT, sent_at=episode.told_at)
        return found

    def review(self, statuses: list[AgentStatus], gone: set[str], settings: AlertSettings, now: float) -> None:
        """One look at the agents that we answer for. `gone` are those with an episode and no status."""
        self.faulty = False
        self._held = {}
        waiting: list[Waiting] = []
        recovered: list[AgentStatus] = []
        for status in statuses:
            if status.verdict.state.troubled or status.key in self.episodes:
                self._review_safely(status, settings, now, waiting, recovered)
        for key in gone:
            self._review_gone(key, settings, now)
        self._watched = {status.key for status in statuses}
        if recovered and self.announce(Alert("recovered", recovered), now):
            for status in recovered:
                self.close_episode(status.key)
        for alert in rules.ripe_alerts(waiting, now):
            self._tell(alert, now)

    def announce(self, alert: Alert, now: float) -> bool:
        """Puts the alert in the outbox. Returns whether that could be done."""
        try:
            title, body = self._worded(alert, now)
        except Exception as error:
            note_failure("writing an alert", error)
            self.faulty = True
            return False
        keys = tuple(status.key for status in alert.agents)
        written = self.outbox.stamp(now)
        for channel in self.outbox.channels or [NO_CHANNEL]:
            self.outbox.add(PendingAlert(channel, written, body, keys, alert.event == "recovered", alert.repeat))
        if alert.event == "recovered" and not self.outbox.channels:
            self.outbox.forget(set(keys))  # a channel that comes later needs no old news
        self._say(f"{alert.event}: {title}")
        return True

    def _worded(self, alert: Alert, now: float) -> tuple[str, str]:
        try:
            tried = {status.key: self._mending(status, now).lines for status in alert.agents}
            document = alert_document(
                alert.event, alert.agents, now, repeat=alert.repeat, tried=tried, sender=self._sender
            )
        except Exception as error:
            note_failure("describing an agent in an alert", error)
            stripped = [_stripped(status, now) for status in alert.agents]
            document = alert_document(alert.event, stripped, now, repeat=alert.repeat, sender=self._sender)
        return document["title"], json.dumps(storable_values(document))

    def _tell(self, alert: Alert, now: float) -> None:
        if self.announce(alert, now):
            for status in alert.agents:
                episode = self.episodes[status.key]
                self.episodes[status.key] = rules.told(episode, now, try_promised=self._plans(status, now).will_try)

    def _plans(self, status: AgentStatus, now: float) -> Mending:
        try:
            return self._mending(status, now)
        except Exception as error:
            note_failure(f"planning to mend {status.name}", error)
            return Mending([])

    def _review_safely(
        self,
        status: AgentStatus,
        settings: AlertSettings,
        now: float,
        waiting: list[Waiting],
        recovered: list[AgentStatus],
    ) -> None:
        try:
            self._review_one(status, settings, now, waiting, recovered)
        except Exception as error:
            note_failure(f"reviewing {status.name}", error)
            try:
                self._review_one(_stripped(status, now), settings, now, waiting, recovered)
            except Exception:
                self.faulty = True

    def _review_one(
        self,
        status: AgentStatus,
        settings: AlertSettings,
        now: float,
        waiting: list[Waiting],
        recovered: list[AgentStatus],
    ) -> None:
        episode = rules.follow(self.episodes.get(status.key), status, now, watched=status.key in self._watched)
        if episode is None:
            return
        if episode.try_promised and status.verdict.state.needs_person and not self._plans(status, now).will_try:
            episode = rules.left_to_a_person(episode, now)
        self.episodes[status.key] = episode
        if status.verdict.state.troubled:
            waiting.extend(self._next_alert(status, episode, settings, now))
        elif not rules.is_over(episode, status, settings, now):
            return
        elif episode.told:
            recovered.append(status)
        else:
            self.close_episode(status.key)

    def _next_alert(self, status: AgentStatus, episode: Episode, settings: AlertSettings, now: float) -> list[Waiting]:
        """Notes why it is held, if it is."""
        if rules.is_muted(status, now):
            self._hold(status, episode, rules.MUTED)
            return []
        alert = rules.next_alert(episode, status, settings, now)
        if alert is None:
            return []
        if alert.due > now:
            self._hold(status, episode, self._why_held(alert, episode, now))
        return [alert]

    def _why_held(self, alert: Waiting, episode: Episode, now: float) -> str:
        """With the try that may yet make the alert needless."""
        began = episode.changed if episode.told else episode.noticed
        why = f"the trouble has not yet lasted {span(alert.due - began)}"
        if alert.after_a_message:
            why = "a person has just typed to it"
        plans = self._plans(alert.status, now)
        return f"{plans.lines[-1]}; {why}" if plans.will_try else why

    def _hold(self, status: AgentStatus, episode: Episode, reason: str) -> None:
        if episode.told and not episode.is_news:
            return
        self._held[status.key] = reason
        said = self._reasons_said.setdefault(status.key, set())
        if reason not in said:
            said.add(reason)
            self._say(f"held: {status.name}: {episode.trouble}: {reason}")

    def _review_gone(self, key: str, settings: AlertSettings, now: float) -> None:
        """To vanish is no recovery. It is alerted once, and its episode waits a day in case it comes back."""
        episode = self.episodes[key]
        gone_since = min(episode.gone_since or now, now)
        episode = replace(episode, gone_since=gone_since)
        self.episodes[key] = episode
        if now - gone_since < GONE_AFTER:
            return
        hold = settings.hold if episode.needed_person else rules.UNKNOWN_HOLD
        if episode.told:
            if now - gone_since > DAY:
                self.close_episode(key)
        elif episode.well_since is not None:
            self.close_episode(key)
        elif now - episode.noticed >= hold and now >= episode.muted_until:
            self._tell(Alert("alert", [_gone_status(key, episode, now)]), now)
