import errno
import os
import resource
import time
from contextlib import contextmanager

import psutil
import pytest

from console.host.host import this_host
from console.host.processes import Processes
from console.model.session import Life
from console.model.settings import Target
from console.probe.reader import HomeReader
from tests.builders import linux_only


@contextmanager
def no_free_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@linux_only
@pytest.mark.parametrize("question", ["start", "life", "script_of"])
def test_with_no_descriptors_a_live_process_is_not_called_gone(spawn, question):
    pid = spawn().pid
    with pytest.raises(OSError, match="open files"), no_free_descriptors():
        getattr(Processes(), question)(pid)


@linux_only
@pytest.mark.parametrize("code", [errno.EMFILE, errno.ENFILE, errno.ENOMEM])
def test_whichever_single_open_or_listing_fails_the_agent_cannot_be_seen(ada, monkeypatch, code):
    ada.healthy()
    calls = []

    def failing(real, number):
        def call(*arguments, **options):
            calls.append(arguments)
            if len(calls) == number:
                raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        return call

    def look(number):
        calls.clear()
        reader = HomeReader(Target(str(ada.home)), this_host())
        with monkeypatch.context() as patch:
            patch.setattr(os, "open", failing(os.open, number))
            patch.setattr(os, "listdir", failing(os.listdir, number))
            (seen,) = reader.look()
        return seen, reader

    assert not look(0)[0].blind
    for number in range(1, len(calls) + 1):
        seen, reader = look(number)
        assert seen.blind, calls[number - 1]
        assert reader.look()[0].clients[0].alive


@pytest.fixture
def on_macos(monkeypatch, spawn):
    """A process as psutil shows it there. `clock_step` is how far the clock has been set since psutil was loaded."""
    process = psutil.Process(spawn().pid)
    process.clock_step = 0
    created = process.create_time()

    def create_time(_, monotonic=False):
        return created if monotonic else created + process.clock_step

    monkeypatch.setattr("console.host.processes.LINUX", False)
    monkeypatch.setattr(psutil._psplatform.Process, "create_time", create_time)
    return process


def lstart(at):
    return time.asctime(time.gmtime(at))


def test_on_macos_a_client_that_sat_at_the_trust_dialog_is_alive(on_macos):
    created = on_macos.create_time()
    assert Processes().life(on_macos.pid, lstart(created), created + 600) is Life.ALIVE
    assert Processes().life(on_macos.pid, "", created + 600) is Life.LIKELY


def test_on_macos_a_later_process_with_the_same_pid_is_not_the_client(on_macos):
    before = on_macos.create_time() - 20
    assert Processes().life(on_macos.pid, lstart(before), before) is Life.GONE
    assert Processes().life(on_macos.pid, "", before) is Life.GONE


def test_on_macos_a_step_of_the_clock_is_no_death(on_macos):
    recorded = lstart(on_macos.create_time())
    start = Processes().start(on_macos.pid)
    on_macos.clock_step = 3
    assert Processes().life(on_macos.pid, recorded) is Life.ALIVE
    assert Processes().start(on_macos.pid) == start
