"""Claude Code hooks for an agent that has no ENGRAM. They write only what ENGRAM's own hooks write."""

import json
import os
import shlex
from contextlib import suppress

from console.host import writing
from console.host.files import Document, Look, as_dict, as_int, as_list
from console.host.host import Host
from console.judge.drowsiness import drowsiness
from console.loop.marker import ask_gate
from console.model.base import Refusal
from console.model.engram import ACTIVITY_FILE, Marker, Pacer
from console.model.session import Fate, Session
from console.model.settings import Target
from console.model.text import leads_with_tag
from console.model.times import MINUTE, iso, iso_offset
from console.sources.claude.effort import was_quiet_wake
from console.sources.claude.paths import SESSION_ID
from console.sources.claude.prompts import is_from_a_person
from console.sources.claude.transcript import Needs, Transcript
from console.sources.engram.home import QUIET_FILE, STOP_HOOK_FILE, read_config, read_marker, read_sleep

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
QUIET_LIMIT = 2
NEAR_RETURN = 10 * MINUTE
_DROWSY = "Your context is nearly full. Write down what this burst has finished, then keep working through compaction."
_NUDGE = "Your last two wakes only looked around and armed again. Do a piece of real work now, then arm the next wake."


class Hook:
    def __init__(self, home: str, payload: Document, host: Host, *, home_is_named: bool = False) -> None:
        self._home, self._payload, self._host, self._now = home, payload, host, host.now()
        self._home_option = f" --home {shlex.quote(home)}" if home_is_named else ""
        self._look = Look(self._now)
        self._config = read_config(self._look, home)
        self._transcript = str(payload.get("transcript_path") or "")

    def answer(self) -> Document | None:
        """What to print for the client, if anything."""
        handlers = dict(zip(EVENTS, (self._session_start, self._prompt, self._stop), strict=True))
        return handlers.get(str(self._payload.get("hook_event_name")), lambda: None)()

    def _keep(self, name: str, content: Document | int) -> None:
        os.makedirs(os.path.dirname(path := f"{self._home}/{name}"), 0o700, exist_ok=True)
        writing.write(path, json.dumps(content).encode(), self._now)

    @property
    def _role(self) -> str:
        in_worktree = "/.claude/worktrees/agent-" in str(self._payload.get("cwd"))
        return os.environ.get("ENGRAM_SESSION_ROLE") or ("fairy" if in_worktree else "interactive")

    def _session(self) -> Session:
        return Transcript(self._transcript).read(self._look, Needs())

    def _session_start(self) -> Document | None:
        name = self._payload.get("session_id")
        if isinstance(name, str) and SESSION_ID.fullmatch(name):
            before, now = self._look.json(f"{self._home}/sessions/{name}.json").value or {}, iso_offset(self._now)
            fields = {key: self._payload.get(key) for key in ("session_id", "source", "cwd", "transcript_path")}
            times = {"started_at": now, "session_started_at": before.get("session_started_at", now)}
            self._keep(f"sessions/{name}.json", before | fields | {"role": self._role} | times)
        return None

    def _prompt(self) -> Document | None:
        prompt = str(self._payload.get("prompt") or "")
        if leads_with_tag(prompt):
            tokens = read_marker(self._look, self._home, self._config).declared and self._session().context_tokens
            if tokens and drowsiness(tokens, self._config).top:
                return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": _DROWSY}}
        elif self._role == "interactive" and is_from_a_person(prompt, self._payload.get("source"), self._transcript):
            self._keep(ACTIVITY_FILE, int(self._now))
            self._keep("last-user-msg.json", {"ts": iso_offset(self._now)})
        return None

    def _wake_pending(self) -> bool:
        if "session_crons" in self._payload:
            jobs = map(as_dict, as_list(self._payload["session_crons"]))
            return any(job.get("loop") is True or leads_with_tag(str(job.get("prompt"))) for job in jobs)
        session = self._session()  # an older client does not list them; with no turn to read, we cannot tell
        armed = session.wake and session.wake.fate is Fate.PENDING
        return bool(armed or session.turn is None or any(leads_with_tag(job.prompt) for job in session.jobs))

    def _loop_is_elsewhere(self) -> bool:
        """A chat beside a running loop must not be told to start a second one."""
        from console.sources.engram.source import EngramSource

        (seen,) = EngramSource(Target(self._home), self._host).observe(Look(self._now, shallow=True))
        return bool(seen.session and seen.session.path != self._transcript and any(each.alive for each in seen.clients))

    def _stop(self) -> Document | None:
        marker = read_marker(self._look, self._home, self._config)
        over = (marker.end_at and marker.end_at <= self._now) or marker.ended_by_sleep(
            read_sleep(self._look, self._home)
        )
        if marker.pacer is not Pacer.WAKEUP or marker.on_call or over or self._role != "interactive":
            return None
        pending = self._wake_pending()
        if not pending and self._loop_is_elsewhere():
            return None
        with suppress(Refusal, OSError):  # a full disk must not cost the agent its reminder
            size = os.path.getsize(self._transcript) if os.path.isfile(self._transcript) else 0
            self._keep(STOP_HOOK_FILE, {"transcript_path": self._transcript, "byte_offset": size})
        if self._payload.get("stop_hook_active"):
            return None
        if pending:
            return self._quiet_check(marker)
        reason = (
            f"A loop is declared and no wake is armed, so it would die here. Call ScheduleWakeup for {marker.cadence} "
            "seconds with the output of `engram-console loop prompt`, and CronList in the same message. "
            f"To end the loop instead, run `engram-console loop end{self._home_option}`."
        )
        return {"decision": "block", "reason": reason}

    def _quiet_check(self, marker: Marker) -> Document | None:
        if ask_gate(self._home, self._now).defer_seconds:  # a deferred wake is meant to do nothing
            return None
        before = self._look.json(f"{self._home}/{QUIET_FILE}").value or {}
        before = before if before.get("transcript_path") == self._transcript else {}
        ticks = (as_int(before.get("quiet_ticks")) or 0) + 1 if was_quiet_wake(self._transcript) else 0
        state = before | {"transcript_path": self._transcript, "quiet_ticks": ticks if ticks < QUIET_LIMIT else 0}
        answer: Document | None = {"decision": "block", "reason": _NUDGE} if ticks >= QUIET_LIMIT else None
        if answer and (wait := marker.waiting_on) and wait.return_by > self._now:
            if wait.return_by - self._now <= NEAR_RETURN or state.get("waiting_on_block_rb") == iso(wait.return_by):
                answer = {"systemMessage": f"Two quiet wakes while waiting on {wait.description}; consider other work."}
            else:
                state["waiting_on_block_rb"] = iso(wait.return_by)
        self._keep(QUIET_FILE, state)
        return answer
