"""What our hooks tell a marker loop's owner: to arm a wake, to do some work, and to write its work down."""

import json
import os
import shlex
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from console.host import writing
from console.host.files import Document, Look, as_int, path_in
from console.judge.findings.drowsiness import drowsiness
from console.judge.guarding import coming_verdict
from console.judge.kinds.engram import RULES
from console.loop.asking import ask_once, question
from console.loop.guard_note import GuardNote, lists_a_wake
from console.loop.marker import ask_gate
from console.loop.owning import find_owner, keep_owner
from console.loop.turn_end import seen_at_rest
from console.model.base import Refusal
from console.model.engram import Home, Pacer
from console.model.home_files import QUIET_FILE, STOP_HOOK_FILE
from console.model.mail import unwrapped
from console.model.observation import Observation
from console.model.text import leads_with_tag
from console.model.times import MINUTE, iso
from console.model.verdict import State
from console.sources.claude.sessions.paths import session_of
from console.sources.claude.transcript.effort import was_quiet_wake
from console.sources.claude.transcript.following import Needs, Transcript
from console.sources.engram.home import read_config, read_marker, read_sleep
from console.sources.engram.owner_record import OwnerRecord

QUIET_LIMIT = 2
NEAR_RETURN = 10 * MINUTE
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
        if not leads_with_tag(unwrapped(str(self._payload.get("prompt")))):
            return None
        with suppress(Refusal):
            keep_owner(self._home, OwnerRecord(self._marker.activated, self._now, self._transcript.path))
        tokens = self._transcript.read(self._look, Needs()).context_tokens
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
        session = self._at_rest.session  # this waits for the turn's records, which may be the evidence
        hooked = path_in(self._look.json(f"{self._home}/{STOP_HOOK_FILE}").value, "transcript_path")
        owner = find_owner(self._home, self._marker, self._now, self._transcript.path, hooked)
        return session is not None and not owner.ownership.guessed and session_of(owner.transcript) == session.id

    def at_stop(self, note: GuardNote) -> Document | None:
        path = self._transcript.path
        with suppress(Refusal, OSError):  # a full disk must not cost the agent its reminder
            self._keep(STOP_HOOK_FILE, {"transcript_path": path, "byte_offset": os.path.getsize(path)})
        was_sent_on = self._payload.get("stop_hook_active")
        seen = replace(self._at_rest, marker=self._marker, engram=Home(self._config))
        verdict = coming_verdict(RULES, seen, self._now)
        steps = (
            f"To arm it, call ScheduleWakeup for {self._marker.cadence} seconds with the output of "
            "`engram-console loop prompt`, and CronList in the same message. "
            f"To end the loop for good, run `engram-console loop end{self._home_option}`."
        )
        if lists_a_wake(self._payload) or (verdict.state is State.SLEEPING and "session_crons" not in self._payload):
            return None if was_sent_on else self._quiet_check()
        if seen.session is None or seen.session.turn is None:  # with no transcript, only the client's list can tell
            return question(steps) if "session_crons" in self._payload and not was_sent_on else None
        return ask_once(seen, verdict, self._payload, note, steps)

    @cached_property
    def _at_rest(self) -> Observation:
        return seen_at_rest(self._payload, self._now)

    def _keep(self, name: str, content: Document) -> None:
        writing.write(f"{self._home}/{name}", json.dumps(content).encode(), self._now)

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
