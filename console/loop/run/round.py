"""One round: the command is started, followed, and stopped with all that it has left behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from console.host.family import Family
from console.host.files import reason
from console.loop.run import keeper
from console.loop.run.clients import ClientFinder
from console.loop.run.logbook import Logbook
from console.loop.run.output import Output
from console.loop.run.secrets import Secrets
from console.loop.run.signals import Signals
from console.loop.run.transcripts import RoundTranscripts
from console.model import events
from console.model.run import RunPlan, command_failure
from console.model.session import ApiError, Ending
from console.model.text import safe_line
from console.model.times import MINUTE, span
from console.sources.run import records
from console.sources.run.folder import Ask

_TICK = 0.02  # a client that fails at once is in its registry for little longer
_TELL_EVERY = 0.5
_SIGN_OF_LIFE_EVERY = MINUTE
_TIDY_EVERY = 100  # rounds


def _tell_own_pid(descriptor: int) -> None:
    """Runs in the new process, before the command does. The wrapper might be killed before it could tell."""
    os.write(descriptor, b"%d" % os.getpid())


class Round:
    def __init__(self, number: int, plan: RunPlan, logbook: Logbook, signals: Signals, secrets: Secrets) -> None:
        self._number = number
        self._plan = plan
        self._logbook = logbook
        self._signals = signals
        self._secrets = secrets
        self._began = time.time()
        self._output = Output(secrets)
        self._transcripts = RoundTranscripts(self._began, secrets)
        self._shown_length = 0
        self._logged_at = time.monotonic()
        self._was_cut_short = False
        self._has_timed_out = False

    def run(self) -> records.Ended:
        """Its last record is the caller's to write."""
        self._logbook.add(records.Began(self._began, self._number))
        try:
            with self._started() as process:
                self._see_through(process)
        except OSError as error:
            named = safe_line(error.filename or self._plan.command[0])
            return self._ended(command_failure(f"it could not be started: {named}: {reason(error)}"))
        last_line = safe_line(self._show_output(is_complete=True).rpartition("\n")[2], 200)
        if not self._transcripts.has_any:
            self._tell_as_one_call(last_line, has_failed=process.returncode != 0)
        if self._was_cut_short:
            return records.Ended(time.time(), self._number, Ending.INTERRUPTED)
        return self._ended(self._error(process.returncode, last_line))

    @contextmanager
    def _started(self) -> Iterator["subprocess.Popen[bytes]"]:
        """Should the block fail, or this process be killed, the keeper stops the command."""
        with subprocess.Popen(
            [sys.executable, "-P", "-m", keeper.__name__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=[self._logbook.lock],
            start_new_session=True,
        ) as its_keeper:
            assert its_keeper.stdin
            process = subprocess.Popen(
                self._plan.command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self._plan.folder,
                start_new_session=True,
                preexec_fn=partial(_tell_own_pid, its_keeper.stdin.fileno()),
            )
            assert process.stdout and process.stderr
            self._output.relay(process.stdout, 1)
            self._output.relay(process.stderr, 2)
            yield process
            its_keeper.kill()

    def _see_through(self, process: "subprocess.Popen[bytes]") -> None:
        family = Family(process.pid)
        clients = ClientFinder(process.pid, self._began)
        self._signals.family = family
        self._follow(process, clients)
        with self._logbook.going_on_regardless():
            clients.search()
            if self._number % _TIDY_EVERY == 1:
                clients.forget_old_rounds()
        family.stop(self._signals.ending or signal.SIGTERM, lambda: self._signals.is_urgent)
        self._signals.family = None
        process.wait()
        self._log_work(clients)
        ended = time.monotonic()
        while not self._output.is_drained(ended) and not self._must_leave_output(ended):
            time.sleep(_TICK)

    def _must_leave_output(self, ended: float) -> bool:
        """A terminal that takes no more must not keep the wrapper from obeying a signal or a timeout."""
        was_stopped = self._was_cut_short or self._has_timed_out or self._signals.ending is not None
        return was_stopped and time.monotonic() - ended > 1

    def _follow(self, process: "subprocess.Popen[bytes]", clients: ClientFinder) -> None:
        """Until the command has ended, or must be stopped."""
        started = self._signals.running_time()
        told_at = started
        while process.poll() is None:
            now = self._signals.running_time()
            self._was_cut_short = self._signals.ending is not None or self._logbook.take(Ask.INTERRUPT)
            self._has_timed_out = self._plan.timeout is not None and now - started > self._plan.timeout
            if self._was_cut_short or self._has_timed_out:
                return
            with self._logbook.going_on_regardless():
                clients.watch()
            if now - told_at > _TELL_EVERY:
                told_at = now
                self._logbook.restore()
                self._log_work(clients)
                self._log_output()
            time.sleep(_TICK)

    def _log_work(self, clients: ClientFinder) -> None:
        with self._logbook.going_on_regardless():
            news = self._transcripts.news(list(clients.found))
            if news:
                self._logbook.add(*news)
                self._logged_at = time.monotonic()

    def _log_output(self) -> None:
        if self._output.length == self._shown_length:
            return
        self._show_output(is_complete=False)
        if time.monotonic() - self._logged_at > _SIGN_OF_LIFE_EVERY:
            self._logbook.add(records.Heard(time.time()))
            self._logged_at = time.monotonic()

    def _show_output(self, *, is_complete: bool) -> str:
        """The lines of the round before stay on show until this one has any, or is over."""
        self._shown_length = self._output.length
        last_lines = self._output.last_lines(is_complete=is_complete)
        if last_lines or is_complete:
            self._logbook.show(last_lines)
        return last_lines

    def _tell_as_one_call(self, last_line: str, *, has_failed: bool) -> None:
        """With no transcript, the round's work is its command, and its words are the last line that it printed."""
        program, *arguments = self._secrets.hidden_in_command(self._plan.command)
        tool = safe_line(os.path.basename(program), 60)
        now = time.time()
        work = (
            events.CallBegan(now, 0, "command", tool, safe_line(" ".join(arguments), 200), events.Effort.WORKS),
            events.CallEnded(now, 0, "command", has_failed),
            events.Replied(now, 0, "", None, last_line),
        )
        self._logbook.add(*(records.told(event, now) for event in work))

    def _error(self, status: int, last_line: str) -> ApiError | None:
        """A client's own cause comes first. It counts even if a script around the client hides its exit status."""
        if self._transcripts.error:
            return self._transcripts.error
        if self._has_timed_out:
            return command_failure(f"it ran past its timeout of {span(self._plan.timeout or 0)}, and was stopped")
        if status == 0:
            return None
        how = f"it exited with status {status}" if status > 0 else f"it was ended by signal {-status}"
        return command_failure(f"{how}: {last_line}" if last_line else how)

    def _ended(self, error: ApiError | None) -> records.Ended:
        if error is None:
            return records.Ended(time.time(), self._number, Ending.CLOSED)
        error = replace(error, text=self._secrets.hidden(error.text))
        return records.Ended(time.time(), self._number, Ending.ERROR, error)
