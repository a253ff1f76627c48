"""Every agent's current status: made when an observation arrives, and again when time overtakes it."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from console.config.layers import settings_for
from console.fleet.finished import is_finished, leaves_at
from console.fleet.naming import given_name, is_running, other_names, possible_names, unique_names
from console.fleet.recorder import Recorder
from console.fleet.routes import ProbedHome
from console.host import background
from console.host.sleep import HostSleep
from console.judge.continuity import continued, runs_as, same_state_and_cause, unknown_status, unless_lost, vanished
from console.judge.remember import remember
from console.judge.rules import lost_sight
from console.kinds.registry import KINDS, judge
from console.model.history import History
from console.model.keys import Action
from console.model.memory import End
from console.model.observation import Blindness, Observation
from console.model.settings import AgentSettings, Settings
from console.model.status import AgentStatus
from console.probe.interface import JudgeInputs, Update
from console.probe.reader import blinded, our_fault

SLACK = 2  # how far past a probe's last check we still judge, which covers the gap between two of its rounds


class Verdicts:
    """Changed under one lock, in which nothing slow is done. `statuses` and `version` can be read with none."""

    def __init__(self, recorder: Recorder, settings: Settings, now: Callable[[], float]) -> None:
        self.settings = settings
        self.keys: dict[Action, str] = {}
        self.statuses: dict[str, AgentStatus] = {}
        self.homes: dict[str, ProbedHome] = {}  # by the key of each agent
        self.missed_homes: set[str] = set()  # those that discovery no longer finds, though a loop ran in them
        self.version = 0
        self._recorder = recorder
        self._now = now
        self._lock = threading.RLock()
        self._sleep = HostSleep()
        self._names: dict[str, str] = {}
        self._remembered = recorder.running_members()  # until each home has been seen
        self._changed: list[AgentStatus] = []

    def receive(self, home: ProbedHome, update: Update) -> bool:
        """Returns whether the home's agents now go by other names."""
        with self._lock:
            before = home.agents
            now = min(self._now(), update.at + SLACK)
            agents = self._agents_in(home, update)
            for key, seen in (self._from_earlier_runs(home, update) | before).items():
                if key in agents:
                    continue
                if stand_in := vanished(seen, self._recorder.memory(key)):
                    agents[key] = stand_in
                else:
                    self._forget(key, seen)
            home.agents = agents
            home.host_sleep = update.host_sleep
            if home.sessions != update.sessions:
                home.sessions = update.sessions
                self.version += 1
            for key, seen in agents.items():
                self.homes[key] = home
                if seen == before.get(key) and is_finished(self.statuses[key]):
                    continue
                self._judge(key, now, min(now, update.at), partial(self._learn, key, seen, before.get(key), now))
            return _own_names(before) != _own_names(agents)

    def _agents_in(self, home: ProbedHome, update: Update) -> dict[str, Observation]:
        """By key. A new probe that cannot see into the home does not know who was in it, and we do."""
        agents = update.agents
        missed = home.key in self.missed_homes
        if blindness := next((seen.blind for seen in agents if not seen.member), None):
            known = tuple(seen for seen in home.agents.values() if not (seen.blind and seen.blind.vanished))
            agents = blinded(update.home, known, blindness) if known and len(agents) == 1 else agents
        by_key = {home.key_of(seen): seen for seen in agents}
        return {key: unless_lost(seen, self._recorder.memory(key), missed=missed) for key, seen in by_key.items()}

    def _from_earlier_runs(self, home: ProbedHome, update: Update) -> dict[str, Observation]:
        if any(seen.blind and not seen.member for seen in update.agents):
            return {}
        found = {}
        for member in self._remembered.pop(home.key, ()):
            kind = self._recorder.memory(key := f"{home.key}#{member}").running_as
            if kind in KINDS:
                found[key] = Observation(member, kind, home.agent.home, member)
        return found

    def _learn(self, key: str, seen: Observation, before: Observation | None, now: float) -> None:
        learn = partial(remember, seen=seen, before=before, now=now)
        known = self._recorder.memory(key)
        if learn(known) != known:
            self._recorder.change(key, learn)

    def _forget(self, key: str, seen: Observation) -> None:
        self.drop([key])
        if seen.found_by_sweep:  # a session that has gone for good
            self._recorder.change(key, None)

    def drop(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in keys:
                if home := self.homes.pop(key, None):
                    home.agents = {other: seen for other, seen in home.agents.items() if other != key}
                self.statuses.pop(key, None)
            self.version += 1

    def rename(self) -> None:
        with self._lock:
            self._names = unique_names({key: (home.agent, home.agents[key]) for key, home in self.homes.items()})
            for key, name in self._names.items():
                if self.statuses[key].name != name:
                    self._keep(replace(self.statuses[key], name=name))

    def give_past(self, key: str, past: History) -> None:
        with self._lock:
            if status := self.statuses.get(key):
                self._keep(replace(status, past=past))

    def judge_again(self, keys: Iterable[str], horizon: Callable[[ProbedHome], float]) -> None:
        with self._lock:
            for key in keys:
                if home := self.homes.get(key):
                    now = horizon(home)
                    self._judge(key, now, now)

    def inputs(self, key: str, home: ProbedHome) -> JudgeInputs:
        slept, woke = max(self._sleep.last(), home.host_sleep, key=lambda sleep: sleep[1])
        memory = replace(self._recorder.memory(key), host_slept=slept, host_woke=woke)
        return JudgeInputs(memory, self.settings_of(home, home.agents[key]), self.settings.limits)

    def settings_of(self, home: ProbedHome, seen: Observation) -> AgentSettings:
        return settings_for(home.agent, possible_names(home.agent, seen), self.settings)

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def take_changed(self) -> list[AgentStatus]:
        """The statuses whose verdict was new, oldest first."""
        with self._lock:
            changed = self._changed
            self._changed = []
        return changed

    def _judge(self, key: str, now: float, as_of: float, learn: Callable[[], None] = lambda: None) -> None:
        home = self.homes[key]
        old = self.statuses.get(key)
        seen = home.agents[key]
        try:
            learn()
            inputs = self.inputs(key, home)
            status = judge(seen, inputs.memory, inputs.agent, inputs.limits, now)
        except Exception as error:  # the last status must not stand in for one that we could not make
            background.note_failure("judging an agent", error)
            status = self.unseen(home, seen, our_fault("judging", error), None)
            status = replace(status, holds_until=now + SLACK)
        status = self._dismissed_in_time(key, status, now)
        known = self._recorder.memory(key)
        if lost_sight.noted(known, status) is not known:
            self._recorder.change(key, partial(lost_sight.noted, status=status))
        name = self._names.get(key) or given_name(home.agent, seen)
        status = replace(status, other_names=other_names(home.agent, seen))
        remedy = status.verdict.remedy
        remedy_key = self.keys.get(remedy, "") if remedy and remedy not in status.out_of_reach else ""
        status = replace(continued(status, old, now), key=key, home_key=home.key, name=name, remedy_key=remedy_key)
        if not (old and same_state_and_cause(old, status) and old.verdict.since == status.verdict.since):
            self._changed.append(replace(status, as_of=as_of))
        if (running_as := runs_as(status)) != status.memory.running_as:
            self._recorder.change(key, lambda memory: replace(memory, running_as=running_as))
        if status != old:
            self._keep(status)

    def _dismissed_in_time(self, key: str, status: AgentStatus, now: float) -> AgentStatus:
        leaves = leaves_at(status)
        if leaves == math.inf or status.memory.end:
            return status
        if now < leaves:
            return replace(status, holds_until=min(status.holds_until, leaves))
        dismiss = partial(replace, declared=False, end=End(now))
        self._recorder.change(key, dismiss)
        return replace(status, memory=dismiss(status.memory))

    def unseen(
        self, home: ProbedHome, seen: Observation | None, blindness: Blindness, since: float | None
    ) -> AgentStatus:
        """The status of an agent that we cannot see; with no observation, of a home that we never have."""
        (blind,) = blinded(home.agent.home, (seen,) if seen else None, blindness)
        key = home.key_of(blind)
        status = unknown_status(blind, self._recorder.memory(key), blindness.why, since)
        name = self._names.get(key) or given_name(home.agent, blind)
        return replace(status, key=key, home_key=home.key, name=name, other_names=other_names(home.agent, blind))

    def _keep(self, status: AgentStatus) -> None:
        self.statuses[status.key] = status
        self.version += 1


def _own_names(agents: dict[str, Observation]) -> dict[str, tuple[str, str, bool]]:
    """All that their names in the fleet depend on."""
    return {key: (seen.name, seen.own_name, bool(seen.own_name) and is_running(seen)) for key, seen in agents.items()}
