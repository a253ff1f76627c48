"""The state directory of one aspirations agent. Its files are read directly: the project's own readers write."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo
from itertools import islice
from typing import Any, NamedTuple

from console.host.appended import Tail
from console.host.files import Document, Found, Look, as_dict, as_int, as_list, json_object, saved_text
from console.host.processes import Processes
from console.model.aspirations import (
    DIARY,
    STOP_REQUEST,
    STOP_TARGET,
    AspirationsState,
    Phase,
    Runner,
    Stop,
    Thresholds,
)
from console.model.session import Life, Task, TaskKind
from console.model.text import safe_line
from console.model.times import MINUTE, as_time
from console.sources.aspirations.stamps import stamp, zone_shift
from console.sources.aspirations.yaml_files import YamlFiles

_COUNTERS = {"goals_completed": "goals", "productive_goals": "productive", "evolutions": "evolutions"}
_UNGUARDED = ("no-sid", "no-agent", "no-agent-RESOLUTION_GAP", "no-runner")
_RECOVERY_PATHS = ("recovery-gate-zombie", "recovery-failed-permanent")


class _HookEntry(NamedTuple):
    """The first words of a line of the Stop hook's log."""

    stamp: str
    decision: str
    reason: str

    @property
    def unguarded_gate(self) -> str:
        gate = self.reason.removeprefix("gate=")
        return gate if self.decision == "ALLOW" and gate in _UNGUARDED else ""


class Logs:
    """One agent's logs, of which each look reads only what is new."""

    def __init__(self) -> None:
        self.newest_entry = Tail(b"", 1)
        self.phases = Tail(b'"phase_', 50)
        self._hook = Tail(b"", 0)

    def stop_hook(self, session: str) -> Tail:
        needle = f"sid={session}".encode()
        if self._hook.needle != needle:
            self._hook = Tail(needle, 30)
        return self._hook


def _entry(data: bytes) -> Document:
    with suppress(ValueError, RecursionError):
        return json_object(saved_text(data))
    return {}


class StateReader:
    def __init__(self, look: Look, folder: str, zone: tzinfo | None, yaml: YamlFiles, processes: Processes) -> None:
        self._look = look
        self._folder = folder
        self._zone = zone
        self._yaml = yaml
        self._processes = processes

    def _text(self, name: str) -> str:
        return safe_line(self._look.text(f"{self._folder}/{name}"))

    def _written(self, name: str) -> float | None:
        return self._look.written(f"{self._folder}/{name}")

    def _alive(self, pid: int | None) -> bool:
        """If it is, its end brings another look."""
        if not pid:
            return False
        start = self._processes.start(pid)
        if start:
            self._look.processes[pid] = start
        return bool(start)

    def read(self, thresholds: Thresholds, logs: Logs, hook_log: str, *, old_layout: bool) -> AspirationsState:
        runner = self._runner()
        diary = self._written(DIARY)
        newest = logs.newest_entry.read(self._look, f"{self._folder}/{DIARY}")
        shift = zone_shift(_entry(newest[0]).get("timestamp"), diary, self._zone) if newest else 0
        slots = as_dict(as_dict(self._document("working-memory.yaml")).get("slots"))
        progress = as_dict(slots.get("loop_state"))
        goal = self._look.json(f"{self._folder}/iteration-checkpoint.json")
        jobs = list(self._jobs(shift, old_layout=old_layout))
        blocks, unguarded = self._stop_hook(logs, hook_log, runner.session, shift)
        blocked_until = stamp(slots.get("blocked_sleep_until"), self._zone)
        last_stop = self._last_stop()
        recovery, recovered = self._recovery(last_stop)
        return AspirationsState(
            self._folder,
            state=self._text("agent-state"),
            state_at=self._written("agent-state"),
            mode=self._text("agent-mode"),
            mode_at=self._written("agent-mode"),
            thresholds=thresholds,
            runner=runner,
            heartbeat=self._written("runner-heartbeat"),
            diary=diary,
            phase=self._phase(logs, shift, runner.started),
            executing=self._written("execute-in-flight"),
            compacting=self._written("compact-in-flight"),
            sleeper_until=self._sleeper(),
            sleep_job=any(job.description.endswith("-sleep") for job in jobs),
            blocked_until=blocked_until + shift if blocked_until else None,
            back_off=_back_off(as_dict(progress.get("signals"))),
            blocks=blocks,
            unguarded=unguarded,
            stop=Stop(
                requested=self._written(STOP_REQUEST),
                target=self._written(STOP_TARGET),
                checkpoint=self._written("stop-checkpoint.json"),
                reason=last_stop.get("reason", ""),
                allowed=self._written("stop-loop"),
            ),
            recovery=recovery,
            recovered=recovered,
            deadman=self._written("deadman-disabled") is None,
            loop_active=self._written("loop-active"),
            goal=_goal(goal.value or {}),
            goal_at=goal.written,
            counters=tuple(_counters(progress)),
            tasks=(*self._pending_agents(), *jobs),
            questions=tuple(islice(_questions(self._document("pending-questions.yaml")), 50)),
            memory_at=self._written("working-memory.yaml"),
            handoff_at=self._written("handoff.yaml"),
            crashed=self._crash(runner.session),
        )

    def _document(self, name: str) -> object:
        return self._yaml.read(self._look, f"{self._folder}/{name}").value

    def _last_stop(self) -> dict[str, str]:
        pairs = (line.partition("=") for line in self._look.text(f"{self._folder}/last-stop-reason").splitlines())
        return {key: safe_line(value) for key, _, value in pairs}

    def _recovery(self, last_stop: dict[str, str]) -> tuple[str, float | None]:
        """Why and when the framework reset the runner. The next session deletes the notice; the stop's reason stays."""
        for name in ("recovery-notice", "recovery-failed-permanent"):
            if at := self._written(name):
                return self._text(name), at
        if last_stop.get("path") in _RECOVERY_PATHS:
            return last_stop.get("reason", ""), self._written("last-stop-reason")
        return "", None

    def _crash(self, runner: str) -> float | None:
        """Any session bound to the agent can write the marker, and only the runner's counts."""
        session = self._text("crash-marker").partition("sid=")[2]
        if session and runner and session != runner:
            return None
        return self._written("crash-marker")

    def _runner(self) -> Runner:
        session = self._text("running-session-id")
        started = self._written("runner-token")
        process = re.fullmatch(r"(\d{1,9}):(\d+)", self._text("runner-proc"))  # its pid and start time
        if process is None:
            return Runner(session, started)
        pid = int(process[1])
        if self._runs_on_another_host(session):
            return Runner(session, started, pid, Life.FOREIGN)
        life = self._processes.life(pid, process[2])
        if life is Life.GONE or not self._alive(pid):
            return Runner(session, started, pid, life)
        stopped = self._processes.is_stopped(pid)
        self._look.stopped[pid] = stopped
        return Runner(session, started, pid, life, stopped)

    def _runs_on_another_host(self, session: str) -> bool:
        if "/" in session:
            return False
        heartbeat = self._look.json(f"{self._folder}/body-heartbeat-{session}.json").value or {}
        host = _short_name(safe_line(heartbeat.get("host")))
        return host not in ("", _short_name(os.uname().nodename))

    def latest_session(self) -> str:
        return self._text("latest-session-id")

    def _phase(self, logs: Logs, shift: float, run_started: float | None) -> Phase | None:
        """The runner's last marker in the diary, if it is of this run."""
        for entry in map(_entry, logs.phases.read(self._look, f"{self._folder}/{DIARY}")):
            at = stamp(entry.get("timestamp"), self._zone)
            if at and entry.get("entry_type") in ("phase_start", "phase_end") and not entry.get("body_sid"):
                phase = Phase(safe_line(entry.get("phase"), 60), at + shift, entry["entry_type"] == "phase_start")
                return phase if phase.at + 1 >= (run_started or 0) else None
        return None

    def _sleeper(self) -> float | None:
        """When its idle sleep ends, if the process that sleeps is still there."""
        found = re.match(r"(\d{1,9}) (\d{1,11})\b", self._text(".idle-sleep-active"))
        if found is None or not self._alive(int(found[1])):
            return None
        return as_time(int(found[2]))

    def _entries(self, name: str, key: str) -> tuple[list[Document], Found[Any]]:
        found = self._yaml.read(self._look, f"{self._folder}/{name}")
        return [as_dict(entry) for entry in as_list(as_dict(found.value).get(key))[:200]], found

    def _pending_agents(self) -> Iterator[Task]:
        entries, found = self._entries("pending-agents.yaml", "agents")
        shift = zone_shift(as_dict(found.value).get("last_updated"), found.written, self._zone)
        for entry in entries:
            if at := stamp(entry.get("dispatched_at"), self._zone):  # with no stamp, it has expired
                name = safe_line(str(entry.get("agent_id")), 80)
                purpose = safe_line(entry.get("purpose")) or name
                life = (as_time(entry.get("timeout_minutes")) or 10) * MINUTE
                yield Task(name, TaskKind.FAIRY, purpose, at + shift, expires=at + shift + life)

    def _jobs(self, shift: float, *, old_layout: bool) -> Iterator[Task]:
        entries, found = self._entries("background-jobs.yaml", "jobs")
        for entry in entries:
            counts = old_layout or entry.get("monitor_goal_id") or entry.get("completion_check")
            if counts and self._alive(as_int(entry.get("pid"))):
                name = safe_line(str(entry.get("job_id")), 80)
                at = stamp(entry.get("launched_at"), self._zone)
                started = at + shift if at else found.written or 0
                yield Task(name, TaskKind.SHELL, safe_line(entry.get("type")) or name, started)

    def _stop_hook(self, logs: Logs, path: str, session: str, shift: float) -> tuple[tuple[float, ...], str]:
        """When the Stop hook blocked a stop, oldest first, and the gate at which it last let one through unguarded."""
        if not session:
            return (), ""
        lines = (data.decode(errors="replace").split() for data in logs.stop_hook(session).read(self._look, path))
        entries = [_HookEntry(*words[:3]) for words in lines if len(words) > 2]
        if not entries:
            return (), ""
        times = (stamp(entry.stamp, self._zone) for entry in reversed(entries) if entry.decision == "BLOCK")
        blocks = tuple(at + shift for at in times if at)
        return blocks, entries[0].unguarded_gate


def _short_name(host: str) -> str:
    return host.partition(".")[0].lower()


def _goal(checkpoint: Document) -> str:
    parts = (safe_line(checkpoint.get(key), 60) for key in ("goal_id", "aspiration_id", "phase"))
    return " · ".join(part for part in parts if part)


def _counters(progress: Document) -> Iterator[tuple[str, int]]:
    for key, label in _COUNTERS.items():
        number = as_int(progress.get(key), 0)
        if number is not None:
            yield label, number


def _back_off(signals: Document) -> str:
    streak = as_int(as_dict(signals.get("dry_idle")).get("streak"))
    if streak:
        return f"empty queue, {streak} in a row"
    streak = as_int(signals.get("consecutive_blocked_sleeps"))
    return f"blocked, {streak} in a row" if streak else ""


def _questions(document: object, depth: int = 0) -> Iterator[str]:
    """The file may be a list, a `questions:` wrapper, or a mix of the two."""
    for entry in map(as_dict, document if isinstance(document, list) else [document]):
        if "questions" in entry and depth < 3:
            yield from _questions(entry["questions"], depth + 1)
        elif entry.get("status") == "pending":
            yield safe_line(entry.get("question")) or safe_line(entry.get("id")) or "a question"
