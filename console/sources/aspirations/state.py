"""The state directory of one aspirations agent. Its files are read directly: the project's own readers write."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from itertools import islice
from typing import Any

from console.host import lines
from console.host.files import Document, Found, Look, as_dict, as_int, as_list, failure, opened, reason, strict_json
from console.host.processes import Processes
from console.model.aspirations import STOP_REQUEST, STOP_TARGET, AspirationsState, Phase, Runner, Stop, Thresholds
from console.model.session import Life, Task, TaskKind
from console.model.text import safe_line
from console.model.times import HOUR, MINUTE, as_time
from console.sources.aspirations import safe_yaml

_COUNTERS = {"goals_completed": "goals", "productive_goals": "productive", "evolutions": "evolutions"}
_UNGUARDED = ("no-sid", "no-agent", "no-agent-RESOLUTION_GAP", "no-runner")
_QUARTER = 15 * MINUTE


def stamp(value: object, zone: tzinfo | None) -> float | None:
    """Stamps have no zone, so the repository's is used: with none, this host's. YAML may have parsed one already."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str | date):
            parsed = datetime.fromisoformat(str(value).strip())
            return as_time((parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp())
    return None


def tail(look: Look, path: str, needle: bytes, most: int) -> Iterator[bytes]:
    """Lines that hold the needle, newest first, from the last megabyte."""
    look.watch(path)
    try:
        with opened(path) as (descriptor, info):
            floor = lines.line_start(descriptor, max(info.st_size - (1 << 20), 0))
            yield from (data for _, data in islice(lines.backwards(descriptor, info.st_size, floor, needle), most))
    except (OSError, ValueError) as error:
        look.note(path, failure(error), reason(error))


class YamlFiles:
    """YAML is slow, so a file is parsed again only when it has changed."""

    def __init__(self) -> None:
        self._parsed: dict[str, tuple[object, Found[Any]]] = {}

    def read(self, look: Look, path: str) -> Found[Any]:
        look.watch(path)
        version = None
        with suppress(OSError, ValueError):
            version = (info := os.stat(path)).st_ctime_ns, info.st_size, info.st_ino
        if version is None or self._parsed.get(path, (None,))[0] != version:
            self._parsed[path] = version, look.read(path, safe_yaml.load)
        found = self._parsed[path][1]
        look.note(path, found.status, found.why)
        return found


class MindReader:
    def __init__(self, look: Look, folder: str, zone: tzinfo | None, yaml: YamlFiles, processes: Processes) -> None:
        self._look, self._folder, self._zone, self._yaml, self._processes = look, folder, zone, yaml, processes

    def _text(self, name: str) -> str:
        return safe_line(self._look.text(f"{self._folder}/{name}"))

    def _written(self, name: str) -> float | None:
        return self._look.written(f"{self._folder}/{name}")

    def _alive(self, pid: int | None) -> bool:
        if pid and (start := self._processes.start(pid)):
            self._look.processes[pid] = start
            return True
        return False

    def _zone_error(self, newest: object, written: float | None) -> float:
        """With no zone named, a file's newest stamp against its mtime shows how far off our guess is."""
        at = stamp(newest, self._zone)
        if self._zone or not (at and written):
            return 0
        shift = round((written - at) / _QUARTER) * _QUARTER
        return shift if abs(written - at - shift) < MINUTE and abs(shift) <= 26 * HOUR else 0

    def read(self, thresholds: Thresholds, hook_log: str) -> AspirationsState:
        runner, diary = self._runner(), self._written("execution-diary.jsonl")
        slots = as_dict(as_dict(self._yaml.read(self._look, f"{self._folder}/working-memory.yaml").value).get("slots"))
        progress, goal = as_dict(slots.get("loop_state")), self._look.json(f"{self._folder}/iteration-checkpoint.json")
        phase, shift = self._phase(diary, runner.started)
        jobs = list(self._jobs(shift))
        blocks, unguarded = self._stop_hook(hook_log, runner.session, shift)
        why_stopped = re.search(r"^reason=(.*)", self._look.text(f"{self._folder}/last-stop-reason"), re.MULTILINE)
        blocked_until = stamp(slots.get("blocked_sleep_until"), self._zone)
        requested, target, checkpoint = map(self._written, (STOP_REQUEST, STOP_TARGET, "stop-checkpoint.json"))
        return AspirationsState(
            self._folder,
            state=self._text("agent-state"),
            state_at=self._written("agent-state"),
            mode=self._text("agent-mode"),
            thresholds=thresholds,
            runner=runner,
            heartbeat=self._written("runner-heartbeat"),
            diary=diary,
            phase=phase,
            executing=self._written("execute-in-flight"),
            compacting=self._written("compact-in-flight"),
            sleeper_until=self._sleeper(),
            sleep_job=any(job.description.endswith("-sleep") for job in jobs),
            blocked_until=blocked_until and blocked_until + shift,
            back_off=_back_off(as_dict(progress.get("signals"))),
            blocks=blocks,
            unguarded=unguarded,
            stop=Stop(requested, target, checkpoint, safe_line(why_stopped and why_stopped[1])),
            recovery=self._text("recovery-notice") or self._text("recovery-failed-permanent"),
            recovered=self._written("recovery-notice") or self._written("recovery-failed-permanent"),
            deadman=self._written("deadman-disabled") is None,
            loop_active=self._written("loop-active"),
            goal=" · ".join(
                filter(
                    None, (safe_line((goal.value or {}).get(key), 60) for key in ("goal_id", "aspiration_id", "phase"))
                )
            ),
            goal_at=goal.written,
            counters=tuple(
                (label, n) for key, label in _COUNTERS.items() if (n := as_int(progress.get(key), 0)) is not None
            ),
            tasks=(*self._pending_agents(), *jobs),
            questions=tuple(
                islice(_questions(self._yaml.read(self._look, f"{self._folder}/pending-questions.yaml").value), 50)
            ),
        )

    def _runner(self) -> Runner:
        session = self._text("running-session-id")
        started, process = self._written("runner-token"), re.fullmatch(r"(\d{1,9}):(\d+)", self._text("runner-proc"))
        if process is None:
            return Runner(session, started)
        body = self._look.json(f"{self._folder}/body-heartbeat-{session}.json").value if "/" not in session else None
        host = safe_line((body or {}).get("host")).partition(".")[0].lower()
        if host and host != os.uname().nodename.partition(".")[0].lower():
            return Runner(session, started, int(process[1]), Life.FOREIGN)
        life = self._processes.life(int(process[1]), process[2])
        if life is not Life.GONE:
            self._alive(int(process[1]))
        return Runner(session, started, int(process[1]), life)

    def latest_session(self) -> str:
        return self._text("latest-session-id")

    def _phase(self, written: float | None, run_started: float | None) -> tuple[Phase | None, float]:
        """The last marker of this run's diary, and the error in our guess at the zone."""
        shift = None
        for data in tail(self._look, f"{self._folder}/execution-diary.jsonl", b"", 200):
            with suppress(ValueError, RecursionError):
                entry = strict_json(data.removeprefix(b"\xef\xbb\xbf"))
                shift = self._zone_error(entry.get("timestamp"), written) if shift is None else shift
                at = stamp(entry.get("timestamp"), self._zone)
                if at and entry.get("entry_type") in ("phase_start", "phase_end") and not entry.get("body_sid"):
                    phase = Phase(safe_line(entry.get("phase"), 60), at + shift, entry["entry_type"] == "phase_start")
                    return phase if phase.at + 1 >= (run_started or 0) else None, shift
        return None, shift or 0

    def _sleeper(self) -> float | None:
        found = re.match(r"(\d{1,9}) (\d{1,11})\b", self._text(".idle-sleep-active"))
        return as_time(int(found[2])) if found and self._alive(int(found[1])) else None

    def _entries(self, name: str, key: str) -> tuple[list[Document], Found[Any]]:
        found = self._yaml.read(self._look, f"{self._folder}/{name}")
        return [as_dict(entry) for entry in as_list(as_dict(found.value).get(key))[:200]], found

    def _pending_agents(self) -> Iterator[Task]:
        entries, found = self._entries("pending-agents.yaml", "agents")
        shift = self._zone_error(as_dict(found.value).get("last_updated"), found.written)
        for entry in entries:
            if at := stamp(entry.get("dispatched_at"), self._zone):  # with no stamp, it has expired
                name, life = (
                    safe_line(str(entry.get("agent_id")), 80),
                    (as_time(entry.get("timeout_minutes")) or 10) * MINUTE,
                )
                yield Task(
                    name, TaskKind.FAIRY, safe_line(entry.get("purpose")) or name, at + shift, expires=at + shift + life
                )

    def _jobs(self, shift: float) -> Iterator[Task]:
        entries, found = self._entries("background-jobs.yaml", "jobs")
        new_layout = os.path.basename(os.path.dirname(os.path.dirname(self._folder))) == "agents"
        for entry in entries:
            watched = entry.get("monitor_goal_id") or entry.get("completion_check") or not new_layout
            if watched and self._alive(as_int(entry.get("pid"))):
                name, at = safe_line(str(entry.get("job_id")), 80), stamp(entry.get("launched_at"), self._zone)
                yield Task(
                    name, TaskKind.SHELL, safe_line(entry.get("type")) or name, at + shift if at else found.written or 0
                )

    def _stop_hook(self, path: str, session: str, shift: float) -> tuple[tuple[float, ...], str]:
        said = [data.decode(errors="replace").split() for data in tail(self._look, path, f"sid={session}".encode(), 30)]
        said = [words for words in said if session and len(words) > 2]
        blocks = [at + shift for words in said if words[1] == "BLOCK" and (at := stamp(words[0], self._zone))]
        gate = said[0][2].removeprefix("gate=") if said and said[0][1] == "ALLOW" else ""
        return tuple(reversed(blocks)), gate if gate in _UNGUARDED else ""


def _back_off(signals: Document) -> str:
    if streak := as_int(as_dict(signals.get("dry_idle")).get("streak")):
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
