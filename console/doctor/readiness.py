"""Can I go to bed? For each agent, what must hold until morning, and the fix where it does not."""

from collections.abc import Iterator

from console.doctor.check import Check
from console.fleet.coverage import settled_coverage
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.fleet.tested_channels import PING, last_passed, note_names
from console.kinds.registry import kind_of
from console.model.action import FindStopHook, Outcome
from console.model.base import Status
from console.model.engram import Mode, Pacer
from console.model.status import AgentStatus
from console.model.times import clock
from console.model.verdict import Code, State


def _fix_for_reviving(status: AgentStatus, typing: Outcome) -> str:
    if typing.details:
        return typing.details[0]
    if status.seen.reach and status.seen.reach.mailbox:
        return "see to that in its terminal"
    return "run its client in a tall tmux pane (`attach` opens it), with its input box empty and no dialog open"


def _fix_for_resuming(status: AgentStatus, resuming: Outcome) -> str:
    if resuming.details:
        return resuming.details[0]
    if not (status.seen.session and status.seen.session.status is Status.PRESENT):
        return "as the agent, run `engram-console loop hook --install`; then start its client, and give it a first turn"
    return 'set its launch in the settings to the command that starts its client, such as ["claude"]'


class Readiness:
    """Answers for each agent until `morning`. It reads files and asks probes, so it blocks."""

    def __init__(self, fleet: Fleet, morning: float) -> None:
        self.morning = morning
        self._fleet = fleet
        self._now = fleet.now()
        self._coverage = settled_coverage(fleet)

    def checks(self, status: AgentStatus, typing: Outcome | None, resuming: Outcome | None) -> list[Check]:
        """`typing` and `resuming` are what doctor's trials gave; None where its kind has no such thing."""
        found = [*self._state(status), self._watcher(status), self._channel(status)]
        if not status.seen.blind and status.verdict.state is not State.OFF:
            found += [*self._mending(status, typing, resuming), *self._stop_hook(status)]
            found += self._running_out(status)
        return found

    def _at(self, time: float) -> str:
        return clock(time, self._now)

    def _state(self, status: AgentStatus) -> Iterator[Check]:
        verdict = status.verdict
        if verdict.state.troubled:
            yield Check(False, f"it is {verdict.state} now. {verdict.summary}", verdict.advice)
        elif verdict.state is State.OFF:
            yield Check(None, "it runs no loop")

    def _watcher(self, status: AgentStatus) -> Check:
        if not self._coverage.covers(status):
            why = self._coverage.alert_of(status, self._now).reason.partition(";")[0]
            fix = "run `engram-console setup`, which sets an alert channel and keeps `engram-console watch` running"
            return Check(False, f"you may not be alerted: {why}", fix)
        if status.memory.muted_until > self._now:
            words = f"its alerts are muted until {self._at(status.memory.muted_until)}"
            return Check(False, words, "in the console, press m and turn them on")
        if self._coverage.troubles:
            return Check(False, f"its watcher is in trouble: {self._coverage.troubles[0]}", "read the watcher's output")
        return Check(True, "a watcher covers it")

    def _channel(self, status: AgentStatus) -> Check:
        """Of the watcher that covers it, whose --exec may not be in the settings."""
        notes = self._coverage.channels.get(status.key) or note_names(self._fleet.settings.alerts)
        passed = last_passed(self._fleet.journal, {name: note for name, note in notes.items() if name != PING})
        if not passed:
            return Check(False, "there is no alert channel", "run `engram-console setup --notify URL`")
        at, name = max((at or 0, name) for name, at in passed.items())
        if not at:
            fix = "run `engram-console watch --test`, with the watcher's own --exec if it has one"
            return Check(False, "no alert channel has been tested", fix)
        return Check(True, f"{name} last worked at {self._at(at)}")

    def _mending(self, status: AgentStatus, typing: Outcome | None, resuming: Outcome | None) -> Iterator[Check]:
        agent = self._fleet.settings_of(status)
        if typing is None or resuming is None:
            yield Check(None, f"a loop of kind {status.seen.kind} cannot be revived from here")
            return
        if kind_of(status.seen).left_to_a_person is None:
            yield Check(None, f"a death would wait for you; the watcher mends no loop of kind {status.seen.kind}")
            return
        if typing.done:
            yield Check(True, "it could be revived")
        elif (status.client and status.client.alive) or status.seen.codex_thread:
            yield Check(False, f"it could not be revived: {typing.message}", _fix_for_reviving(status, typing))
        if resuming.done:
            yield Check(True, ", ".join(("it could be resumed after a crash", *resuming.details)))
        else:
            yield Check(False, f"it could not be resumed: {resuming.message}", _fix_for_resuming(status, resuming))
        if not agent.auto_revive:
            yield Check(
                None, "a death would wait for you; auto_revive lets the watcher mend it (`setup --auto-revive 3`)"
            )

    def _stop_hook(self, status: AgentStatus) -> Iterator[Check]:
        marker = status.seen.marker
        if FindStopHook not in kind_of(status.seen).load_handlers():
            return
        if status.seen.found_by_sweep:
            if Operator(self._fleet).ask(status, FindStopHook()).done:
                yield Check(True, "the Stop hook guards it")
            else:
                yield Check(None, "no Stop hook catches a forgotten re-arm; `engram-console setup` installs it")
        elif marker and marker.declared and marker.pacer is Pacer.WAKEUP and not marker.on_call:
            found = Operator(self._fleet).ask(status, FindStopHook())
            fix = "as the agent, run `engram-console loop hook --install`, then restart its client"
            yield Check(found.done, found.message, "" if found.done else fix)

    def _running_out(self, status: AgentStatus) -> list[Check]:
        found = [*self._expiring_jobs(status), *self._override(status), *self._end_time(status), *self._quota(status)]
        return found or [Check(True, "no job, override or end time runs out")]

    def _expiring_jobs(self, status: AgentStatus) -> Iterator[Check]:
        session = status.seen.session
        if session is None:
            return
        for job in session.jobs:
            if job.recurring and job.expires and job.expires < self.morning:
                words = f"its cron job {job.cron} expires at {self._at(job.expires)}"
                yield Check(False, words, "with `say`, ask it to create the job anew")

    def _override(self, status: AgentStatus) -> Iterator[Check]:
        if status.gate is None or status.gate.override is None:
            return
        override = status.gate.override
        if override.expires and override.expires < self.morning:
            fix = f"run `engram-console mode {override.mode}` with a longer --ttl, or `mode clear`"
            yield Check(False, f"its {override.mode} override runs out at {self._at(override.expires)}", fix)
        elif override.mode is Mode.USER:
            yield Check(False, "a user override holds its wakes back all night", "run `engram-console mode clear`")

    def _end_time(self, status: AgentStatus) -> Iterator[Check]:
        marker = status.seen.marker
        if marker and marker.declared and marker.end_at and marker.end_at < self.morning:
            fix = "if it should go on, have it move end_at in its marker"
            yield Check(False, f"its loop ends at {self._at(marker.end_at)}", fix)
        plan = status.seen.run.plan if status.seen.run else None
        if plan and plan.until and plan.until < self.morning:
            yield Check(None, f"it stops at {self._at(plan.until)}, as its --until says")

    def _quota(self, status: AgentStatus) -> Iterator[Check]:
        for finding in status.findings:
            if finding.code is Code.QUOTA_PACE:
                yield Check(False, finding.summary, "lengthen the interval of this account's loops, or end one")
