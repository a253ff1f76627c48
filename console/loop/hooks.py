"""Claude Code hooks for an agent that has no ENGRAM.

They run in every session, so this module imports next to nothing. Only a loop's own session loads the guard.
"""

import json
import os
import re
import time
from contextlib import suppress

from console.host.small_files import read_object, write_json
from console.loop.guard_note import GuardNote, lists_a_wake
from console.loop.hook_table import HookCall
from console.model.check_in import GOAL_WAKE, is_our_own_wake
from console.model.home_files import ACTIVITY_FILE, LAST_MESSAGE_FILE, MARKER_FILE, OWNER_FILE, SESSION_MARKER, SESSIONS

_KEPT_FOR = 7 * 24 * 3600
_BESIDE = "beside_loop"  # in a session's marker: the start time of a loop that the session is known to have no part in


def _iso(at: float) -> str:
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(at % 1 * 1e6):06}+00:00", time.gmtime(at))


def answer(call: HookCall) -> None:
    hook = Hook(call.find_home(), call.payload, call.now, headless=call.headless)
    hook.take_notes()
    if reply := hook.answer(home_is_named=call.home_is_named):
        print(json.dumps(reply), flush=True)


class Hook:
    def __init__(self, home: str, payload: dict[str, object], now: float, *, headless: bool = False) -> None:
        """`headless` is for `claude -p` and the SDK."""
        self._home = home
        self._payload = payload
        self._now = now
        self._headless = headless or payload.get("source") == "sdk"
        self._event = payload.get("hook_event_name")
        self._prompt = str(payload.get("prompt") or "")
        self._transcript = str(payload.get("transcript_path") or "")
        session = str(payload.get("session_id"))
        is_a_name = "session_id" in payload and re.fullmatch(r"[\w-]{1,128}", session, re.ASCII)
        self._session_marker = f"{home}/{SESSIONS}/{session}.json" if is_a_name else ""

    def take_notes(self) -> None:
        """Keeps the files that ENGRAM's own hooks keep."""
        if self._event == "SessionStart" and self._session_marker:
            self._mark_session()
            self._prune()
        elif self._event == "UserPromptSubmit" and self._is_attended:
            self._stamp_a_person()

    def answer(self, *, home_is_named: bool = False) -> dict[str, object] | None:
        """What to print for the client. Only a loop's own session is ever told anything."""
        if not self._is_attended:
            return None
        if self._event == "UserPromptSubmit":
            return self._at_prompt()
        if self._event == "Stop":
            return self._at_stop(home_is_named=home_is_named)
        return None

    def _at_prompt(self) -> dict[str, object] | None:
        is_tagged = "loop-wake" in self._prompt and GOAL_WAKE not in self._prompt
        if is_tagged or self._prompt.split(None, 1)[:1] == ["/loop"]:
            GuardNote(self._transcript, self._now).expect_a_loop()
        if not (is_tagged and self._has_a_marker):
            return None
        if is_our_own_wake(self._prompt) and not self._is_the_recorded_owner():
            return None
        from console.loop.guard import Guard

        self._note_beside(None)
        return Guard(self._home, self._payload, self._now).at_wake()

    def _at_stop(self, *, home_is_named: bool) -> dict[str, object] | None:
        note = GuardNote(self._transcript, self._now)
        if self._may_own_the_marker():
            from console.loop.guard import Guard

            guard = Guard(self._home, self._payload, self._now, home_is_named=home_is_named)
            if guard.is_needed():
                is_the_owner = guard.is_in_the_owner()
                self._note_beside(None if is_the_owner else self._loop_began())
                if is_the_owner:
                    return guard.at_stop(note)
        if lists_a_wake(self._payload) or not note.may_be_a_loop():
            return None
        from console.loop.asking import guard_plain_loop

        return guard_plain_loop(self._payload, self._now, note, has_run_a_marker=self._is_the_recorded_owner())

    @property
    def _role(self) -> str:
        in_worktree = "/.claude/worktrees/agent-" in str(self._payload.get("cwd"))
        return os.environ.get("ENGRAM_SESSION_ROLE") or ("fairy" if in_worktree else "interactive")

    @property
    def _is_attended(self) -> bool:
        return self._role == "interactive" and not self._headless

    def _loop_began(self) -> object:
        return read_object(f"{self._home}/{MARKER_FILE}").get("activated")

    @property
    def _has_a_marker(self) -> bool:
        return os.path.lexists(f"{self._home}/{MARKER_FILE}")

    def _may_own_the_marker(self) -> bool:
        """Whether there is one, and this session is not known to be beside its loop."""
        if not self._has_a_marker:
            return False
        if "loop-wake" in str(self._payload.get("session_crons", "loop-wake")):  # an older client does not list them
            return True
        beside = read_object(self._session_marker).get(_BESIDE)
        if beside is None or beside != self._loop_began():
            return True
        return self._is_the_recorded_owner()

    def _is_the_recorded_owner(self) -> bool:
        return read_object(f"{self._home}/{OWNER_FILE}").get("transcript") == self._transcript

    def _note_beside(self, loop_began: object) -> None:
        """This only saves time, so a full disk must not cost the agent its reminder."""
        before = read_object(self._session_marker)
        if before and before.get(_BESIDE) != loop_began:
            with suppress(OSError):
                write_json(self._session_marker, before | {_BESIDE: loop_began}, self._now)

    def _mark_session(self) -> None:
        os.makedirs(self._home, 0o700, exist_ok=True)
        os.makedirs(f"{self._home}/{SESSIONS}", 0o700, exist_ok=True)
        marker = read_object(self._session_marker)
        marker |= {key: self._payload.get(key) for key in ("session_id", "source", "cwd", "transcript_path")}
        marker |= {"role": self._role, "headless": self._headless, "started_at": _iso(self._now)}
        marker.setdefault("session_started_at", marker["started_at"])
        if self._payload.get("source") == "startup":  # a new conversation inherits no loop
            marker[_BESIDE] = self._loop_began()
        write_json(self._session_marker, marker, self._now)

    def _prune(self) -> None:
        """Removes the markers of sessions that have been silent for a week, as ENGRAM does."""
        oldest = self._now - _KEPT_FOR
        for entry in os.scandir(f"{self._home}/{SESSIONS}"):
            with suppress(OSError, ValueError):
                if entry.stat().st_mtime < oldest and re.fullmatch(SESSION_MARKER, entry.name):
                    transcript = str(read_object(entry.path).get("transcript_path"))
                    if not os.path.exists(transcript) or os.path.getmtime(transcript) < oldest:
                        os.unlink(entry.path)

    def _stamp_a_person(self) -> None:
        from console.sources.claude.transcript.prompts import is_from_a_person

        if is_from_a_person(self._prompt, self._payload.get("source"), self._transcript):
            os.makedirs(self._home, 0o700, exist_ok=True)
            write_json(f"{self._home}/{ACTIVITY_FILE}", int(self._now), self._now)
            write_json(f"{self._home}/{LAST_MESSAGE_FILE}", {"ts": _iso(self._now)}, self._now)
