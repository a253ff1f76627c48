"""Histories that are asked for together are read by children too, with the same result."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from console.host.host import this_host
from console.model.action import Recount
from console.model.settings import Target
from console.probe.cores import Cores
from console.probe.interface import Order
from console.probe.reader import HomeReader
from tests.builders import eventually


def children():
    return [each for each in psutil.Process().children() if "console.probe.child" in each.cmdline()]


class Crowded:
    """Its first order keeps this process busy, so that a second has to go to a child."""

    def __init__(self, agent):
        self.cores = Cores(2)
        self.reader = HomeReader(Target(str(agent.target)), this_host())
        (seen,) = self.reader.look()
        self.order = Order(seen.member, Recount(0))
        self.is_busy = threading.Event()
        self.may_go_on = threading.Event()

    def hold(self, _):
        self.is_busy.set()
        self.may_go_on.wait(60)

    def both(self, progress=lambda _: None):
        with ThreadPoolExecutor() as threads:
            first = threads.submit(self.cores.perform, self.reader, self.order, self.hold)
            assert self.is_busy.wait(30)
            try:
                second = self.cores.perform(self.reader, self.order, progress)
            finally:
                self.may_go_on.set()
            return first.result(), second


@pytest.fixture
def crowded(ada):
    ada.healthy().subagent(-30, "a1")  # progress is told before each subagent's file
    return Crowded(ada)


def test_a_child_reads_the_same_history_and_then_goes(crowded):
    here, in_a_child = crowded.both()
    assert in_a_child.history.usage.tokens.total > 0
    assert in_a_child.history.usage.tokens == here.history.usage.tokens
    eventually(lambda: not children())


def test_a_history_whose_child_was_killed_is_read_here(crowded, monkeypatch):
    take = crowded.cores._next_free

    def take_a_dead_one(progress):
        taken = take(progress)
        if taken:
            (child,) = children()
            child.kill()
        return taken

    monkeypatch.setattr(crowded.cores, "_next_free", take_a_dead_one)
    here, second = crowded.both()
    assert second.history.usage.tokens == here.history.usage.tokens
