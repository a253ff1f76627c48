"""Each state and cause in an operator's words: what happened, and what to do next."""

from typing import NamedTuple

from console.model.keys import Action
from console.model.verdict import Cause, State


class Words(NamedTuple):
    summary: str
    advice: str
    remedy: Action | None = None  # what the advice points to


_NOTHING = "Nothing to do."

WORDS: dict[tuple[State, Cause | None], Words] = {
    (State.RUNAWAY, Cause.TWIN): Words(
        "Two live clients hold the same session, so each wake can be paid for twice.",
        "Attach and exit one of them, then check that the other has a wake armed.",
        Action.ATTACH,
    ),
    (State.RUNAWAY, Cause.ZOMBIE): Words(
        "The loop was ended and has armed itself again.",
        "Interrupt it: Esc cancels the wake.",
        Action.INTERRUPT,
    ),
    (State.RUNAWAY, Cause.WAKE_STORM): Words(
        "It has been woken more than 20 times in 10 minutes.",
        "Say that it must delete the cron job that keeps firing.",
        Action.SAY,
    ),
    (State.RUNAWAY, Cause.OVER_BUDGET): Words(
        "This run has gone past its budget.",
        "End the loop, or raise max_wakes or max_tokens in the settings.",
        Action.END,
    ),
    (State.RUNAWAY, Cause.SPINNING): Words(
        "Its turns come much faster than its pace, and do no work.",
        "End the loop, or say what it should do instead.",
        Action.END,
    ),
    (State.DEAD, Cause.PROCESS_GONE): Words(
        "The client process is gone, and its wake went with it.",
        "Revive it: that resumes the session, and wakes it.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.NO_REARM): Words(
        "The last turn ended without arming a wake.",
        "Revive it: the client is still running.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.WAKE_LOST): Words(
        "The session was resumed, and a wake does not survive that.",
        "Revive it: the new client is waiting at its prompt.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.WAKE_CANCELLED): Words(
        "The wake was cancelled, which is what Esc does, and nothing armed another.",
        "Revive it, or end the loop if the stop was meant.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.WAKE_MISSED): Words(
        "A wake was armed, its time came, and the client never fired it.",
        "Revive it; if it misses again, restart the client.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.API_ERROR): Words(
        "An API error ended the turn before it armed a wake, and no retry is left.",
        "Revive it once the API answers again.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.USAGE_LIMIT): Words(
        "It hit its usage limit, and nothing is left to wake it after the reset.",
        "Revive it once the quota has reset.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.MONITOR_DOWN): Words(
        "Only a monitor can wake this loop, and none is running.",
        "Revive it, so that it starts its monitors again.",
        Action.REVIVE,
    ),
    (State.DEAD, Cause.BRIDGE_DOWN): Words(
        "The Codex bridge is down, so no timer can start a turn.",
        "As the agent, restart its codex-umwelt-wake service with systemctl --user; codex-wake/watcher.log says why.",
    ),
    (State.DEAD, Cause.RECOVERED): Words(
        "The framework judged the runner dead and reset it, and it does not restart one.",
        "Attach, and type /start with the agent's name.",
        Action.ATTACH,
    ),
    (State.DEAD, Cause.SILENT): Words(
        "There has been no sign of life for longer than the loop's pace allows.",
        "Peek at it, and start the loop again if it sits idle.",
        Action.PEEK,
    ),
    (State.DEAD, Cause.NO_LOOP): Words(
        "It should be looping at this hour, and no loop is declared.",
        "Attach and start its loop; logs/autostart-launch.log in its home says why a launch failed.",
        Action.ATTACH,
    ),
    (State.BLOCKED, Cause.PERMISSION): Words(
        "It is waiting at a permission prompt, and wakes are held until someone answers.",
        "Read the prompt, and answer it.",
        Action.ANSWER,
    ),
    (State.BLOCKED, Cause.QUESTION): Words(
        "It has a question or a dialog open, and waits for a person.",
        "Read the question, and answer it.",
        Action.ANSWER,
    ),
    (State.BLOCKED, Cause.AUTH): Words(
        "The API rejects its credentials.",
        "Attach and run /login, or replace its API key; then revive it.",
        Action.ATTACH,
    ),
    (State.BLOCKED, Cause.BILLING): Words(
        "Its account is out of credit.",
        "Add credit, then revive it.",
        Action.REVIVE,
    ),
    (State.BLOCKED, Cause.CONTEXT_FULL): Words(
        "Its context is too long for the model, and compaction did not help.",
        "Attach and run /compact or /clear, then revive it.",
        Action.ATTACH,
    ),
    (State.BLOCKED, Cause.USAGE_LIMIT): Words(
        "It hit a usage limit that resets more than 5 hours from now.",
        "Raise the limit or change its model, or end the loop until then.",
        Action.END,
    ),
    (State.BLOCKED, Cause.API_ERROR): Words(
        "The API refuses its requests, and trying again will not help.",
        "Attach and mend what the error names, as with /model, /rewind or /clear; then revive it.",
        Action.ATTACH,
    ),
    (State.BLOCKED, Cause.OVER_BUDGET): Words(
        "Its goal has used up its own budget of tokens, so Codex begins no more turns.",
        "Set the goal anew in Codex, or end it.",
        Action.END,
    ),
    (State.STUCK, Cause.HUNG_TURN): Words(
        "A turn is open and has long written nothing.",
        "Interrupt it. That also cancels the wake, so revive it afterwards.",
        Action.INTERRUPT,
    ),
    (State.STUCK, Cause.CLIENT_STOPPED): Words(
        "The client's process is stopped, as by Ctrl+Z, so it fires no wake.",
        "Attach, and type fg.",
        Action.ATTACH,
    ),
    (State.STUCK, Cause.HUNG_COMPACTION): Words(
        "A compaction began over an hour ago and never returned.",
        "Attach, restart Claude Code, then type /start with the agent's name and --recover.",
        Action.ATTACH,
    ),
    (State.STUCK, Cause.NO_PROGRESS): Words(
        "It is alive and getting no work done.",
        "Peek at what it is repeating or waiting for.",
        Action.PEEK,
    ),
    (State.STUCK, Cause.API_ERROR): Words(
        "Turn after turn ends in an API error.",
        "Attach, and mend what the error names.",
        Action.ATTACH,
    ),
    (State.STUCK, Cause.USAGE_LIMIT): Words(
        "Round after round hits its usage limit.",
        "Wait for the reset or raise the limit, or end the loop until then.",
        Action.END,
    ),
    (State.STUCK, Cause.ROUND_FAILED): Words(
        "Round after round of its command fails.",
        "Peek at its output.",
        Action.PEEK,
    ),
    (State.STUCK, Cause.BRIDGE_TROUBLE): Words(
        "The Codex bridge runs but cannot deliver wakes.",
        "Read codex-wake/watcher.log in its home, and check that Codex and the Umwelt server are up.",
    ),
    (State.UNKNOWN, Cause.UNREADABLE): Words(
        "Its files cannot be read.",
        "Run engram-console doctor: it says what access is missing.",
    ),
    (State.UNKNOWN, Cause.UNREACHABLE): Words(
        "Its probe does not answer.",
        "We keep reconnecting. engram-console doctor says what would mend it.",
    ),
    (State.UNKNOWN, Cause.NO_EVIDENCE): Words(
        "A loop is declared, and nothing shows whether it is alive.",
        "Peek at it, or watch it as its own user so that its transcript can be read.",
        Action.PEEK,
    ),
    (State.LATE, Cause.WAKE_OVERDUE): Words(
        "Its wake is past due.",
        "Wait: it is called dead if the wake has not come by the end of the grace.",
    ),
    (State.LATE, Cause.API_ERROR): Words(
        "The last turn ended in an API error, and something is still due to wake it.",
        "Wait for that retry.",
    ),
    (State.LATE, Cause.USAGE_LIMIT): Words(
        "It hit its usage limit, and may carry on by itself.",
        "Wait for the reset.",
    ),
    (State.LATE, Cause.ROUND_FAILED): Words(
        "Its last round failed, and another is due.",
        "Wait for that round.",
    ),
    (State.LATE, Cause.NO_REENTRY): Words(
        "A turn ended without re-entering the loop, and only the 10-minute deadman is armed.",
        "Wait for the deadman, which is often some minutes late.",
    ),
    (State.STOPPING, None): Words("The loop has ended; its last wake will find no marker and stop.", _NOTHING),
    (State.WORKING, None): Words("It is between two turns.", _NOTHING),
    (State.SUSPENDED, None): Words("A wake is armed, and will defer to the person who is present.", _NOTHING),
    (State.SLEEPING, None): Words("A wake is armed.", _NOTHING),
    (State.ON_CALL, None): Words("No timer is armed; a monitor will wake it, by design.", _NOTHING),
    (State.OFF, None): Words("No loop is declared.", _NOTHING),
}
