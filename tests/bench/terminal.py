"""A program in a tmux server of its own, followed through tmux's control mode, so that nothing is polled."""

import ctypes
import os
import select
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress

import psutil

PATIENCE = 60
START_UP = 14  # seconds, by which ours has made its one full garbage collection


class Terminal:
    def __init__(self, argv, environment):
        self._folder = tempfile.TemporaryDirectory(dir="/tmp")
        command = [
            "tmux",
            "-u",
            "-C",
            "-f",
            "/dev/null",
            "-S",
            f"{self._folder.name}/s",
            "new-session",
            "-x",
            "120",
            "-y",
            "40",
            "-PF",
            "pid=#{pane_pid}=end",
            "sh",
        ]
        self._tmux = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, cwd="/", bufsize=0
        )
        self._heard, self.started = b"", time.perf_counter()
        self.wait("=end")
        self._say("refresh-client -C 120x40")
        self.process = psutil.Process(int(self._heard.partition(b"pid=")[2].partition(b"=end")[0]))
        time.sleep(0.03)
        self._say(f"send-keys -l {shlex.quote('exec ' + shlex.join(map(str, argv)))}")
        self.drain(0.05)
        self.press("Enter")
        self._launched = self.started

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self._tmux.communicate(b"kill-server\n")
        self._folder.cleanup()

    def _say(self, command):
        self._tmux.stdin.write(f"{command}\n".encode())

    def _read(self, seconds):
        if not select.select([self._tmux.stdout], [], [], max(seconds, 0))[0]:
            return False
        drawn = os.read(self._tmux.stdout.fileno(), 1 << 20)
        if not drawn:
            raise EOFError(f"the program has exited; its last output was {self._heard[-2000:]}")
        self._heard += drawn
        return True

    def drain(self, seconds=0):
        """Forgets what has been drawn so far, and starts the stopwatch."""
        until = time.perf_counter() + seconds
        while self._read(until - time.perf_counter()):
            self._heard = b""
        self._heard, self.started = b"", time.perf_counter()

    def settle(self):
        """Waits until start-up is over: for 2 s the program takes under a tenth of a core."""
        self.drain(self._launched + START_UP - time.perf_counter())
        for _ in range(PATIENCE // 2):
            before = self.cpu()
            self.drain(2)
            if self.cpu() - before < 0.2:
                return
        raise TimeoutError("it never came to rest")

    def press(self, key):
        self.drain()
        self._say(f"send-keys {key}")

    def wait(self, *words):
        """Seconds on the stopwatch when all of the words had been drawn."""
        deadline = time.perf_counter() + PATIENCE
        while not all(word.encode() in self._heard for word in words):
            if not self._read(deadline - time.perf_counter()):
                raise TimeoutError(f"{words} never appeared; the last output was {self._heard[-2000:]}")
        return time.perf_counter() - self.started

    def cpu(self):
        """Its own time is read from its CPU clock, since /proc counts only in hundredths of a second."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
        times = self.process.cpu_times()
        return time.clock_gettime(clock.value) + times.children_user + times.children_system

    def megabytes(self):
        return self.process.memory_info().rss / 1e6
