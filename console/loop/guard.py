"""What our hooks tell a loop's owner: to arm a wake, to do some work, and to write its work down."""

import json
import os
import shlex
import time
from contextlib import suppress

from console.host import writing
from console.host.files import Document, Look, as_dict, as_int, as_list, path_in
from console.judge.findings.drowsiness import drowsiness
from console.judge.moment import Moment
from console.judge.situation import Situation
from console.loop.marker import ask_gate
from console.loop.owning import find_owner, keep_owner
from console.model.base import Refusal
from console.model.check_in import CHECK_IN
from console.model.engram import Pacer
from console.model.home_files import QUIET_FILE, STOP_HOOK_FILE
from console.model.observation import Observation
from console.model.session import Session, WakeOutcome
from console.model.text import leads_with_tag
from console.model.times import MINUTE, iso
from console.sources.claude.sessions.paths import session_of
from console.sources.claude.transcript.effort import was_quiet_wake
from console.sources.claude.transcript.following import Needs, Transcript
from console.sources.engram.home import read_config, read_marker, read_sleep
from console.sources.engram.owner_record import OwnerRecord

QUIET_LIMIT = 2
NEAR_RETURN = 10 * MINUTE
_FLUSH_WAIT = 1  # the client buffers its transcript, so a turn's last records can come a moment after the hook begins
_DROWSY = "Your context is nearly full. Write down what this burst has finished, then keep working through compaction."
_NUDGE = "Your last two wakes only looked around and armed again. Do a piece of real work now, then arm the next wake."


class Guard:
    def __init__(self, home: str, payload: Document, now: float, *, home_is_named: bool = False) -> None:
        self._home = home
        self._payload = payload
        self._now = now
        self._home_option = f" --home {shlex.quote(home)}" if home_is_named else ""
        self._look = Look(now)
        self._config = read_config(self._look, home)
        self._marker = read_marker(self._look, home, self._config)
        self._transcript = Transcript(str(payload.get("transcript_path") or ""))

    def at_wake(self) -> Document | None:
        """A session that takes a tagged turn owns the loop from then on."""
        if not leads_with_tag(str(self._payload.get("prompt"))):
            return None
        with suppress(Refusal):
            keep_owner(self._home, OwnerRecord(self._marker.activated, self._now, self._transcript.path))
        tokens = self._session().context_tokens
        if tokens and drowsiness(tokens, self._config).top:
            return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": _DROWSY}}
        return None

    def is_needed(self) -> bool:
        """Whether a loop is declared that only its own wakes keep going."""
        marker = self._marker
        if marker.pacer is not Pacer.WAKEUP or marker.on_call:
            return False
        if marker.end_at and marker.end_at <= self._now:
            return False
        return not marker.ended_by_sleep(read_sleep(self._look, self._home))

    def is_in_the_owner(self) -> bool:
        """Whether this session is known to own the loop. One that only could is left alone."""
        self._wait_for_the_turns_end()
        hooked = path_in(self._look.json(f"{self._home}/{STOP_HOOK_FILE}").value, "transcript_path")
        owner = find_owner(self._home, self._marker, self._now, self._transcript.path, hooked)
        return not owner.ownership.guessed and session_of(owner.transcript) == self._transcript.id

    def at_stop(self) -> Document | None:
        path = self._transcript.path
        with suppress(Refusal, OSError):  # a full disk must not cost the agent its reminder
            self._keep(STOP_HOOK_FILE, {"transcript_path": path, "byte_offset": os.path.getsize(path)})
        if self._payload.get("stop_hook_active"):
            return None
        if self._will_be_woken():
            return self._quiet_check()
        if self._has_stopped_itself():
            return None
        reason = (
            f"{CHECK_IN} To arm it, call ScheduleWakeup for {self._marker.cadence} seconds with the output of "
            "`engram-console loop prompt`, and CronList in the same message. "
            f"To end the loop for good, run `engram-console loop end{self._home_option}`."
        )
        return {"decision": "block", "reason": reason}

    def _keep(self, name: str, content: Document) -> None:
        writing.write(f"{self._home}/{name}", json.dumps(content).encode(), self._now)

    def _session(self) -> Session:
        return self._transcript.read(self._look, Needs())

    def _wait_for_the_turns_end(self) -> None:
        deadline = time.monotonic() + _FLUSH_WAIT
        while time.monotonic() < deadline:
            turn = self._session().turn
            if turn and turn.ending:
                return
            time.sleep(0.05)

    def _will_be_woken(self) -> bool:
        """By the client's own list of what it will fire, or else by the state that the verdict rests on."""
        if "session_crons" in self._payload:
            jobs = map(as_dict, as_list(self._payload["session_crons"]))
            return any(job.get("loop") is True or leads_with_tag(str(job.get("prompt"))) for job in jobs)
        seen = Observation("", "engram", self._home, marker=self._marker, session=self._session())
        run = Situation(seen, Moment(self._now))
        return run.wake is not None or run.last_turn is None  # with no turn to read, we cannot tell

    def _has_stopped_itself(self) -> bool:
        wake = self._session().wake
        return (
            wake is not None
            and wake.outcome is WakeOutcome.STOPPED
            and wake.outcome_at >= (self._marker.activated or 0)
        )

    def _quiet_check(self) -> Document | None:
        if ask_gate(self._home, self._now).defer_seconds:  # a deferred wake is meant to do nothing
            return None
        path = self._transcript.path
        state = self._look.json(f"{self._home}/{QUIET_FILE}").value or {}
        if state.get("transcript_path") != path:
            state = {"transcript_path": path}
        ticks = 0
        if was_quiet_wake(path):
            ticks = (as_int(state.get("quiet_ticks")) or 0) + 1
        answer = self._nudge(state) if ticks >= QUIET_LIMIT else None
        self._keep(QUIET_FILE, state | {"quiet_ticks": 0 if answer else ticks})
        return answer

    def _nudge(self, state: Document) -> Document:
        """During a declared wait it blocks once at most, and notes that in `state`."""
        wait = self._marker.waiting_on
        if wait and wait.return_by > self._now:
            if wait.return_by - self._now <= NEAR_RETURN or state.get("waiting_on_block_rb") == iso(wait.return_by):
                return {"systemMessage": f"Two quiet wakes while waiting on {wait.description}; consider other work."}
            state["waiting_on_block_rb"] = iso(wait.return_by)
        return {"decision": "block", "reason": _NUDGE}
