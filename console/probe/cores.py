"""Reading several histories at once. Python gives a process one core, so the others are read by children."""

import os
import threading
from queue import Empty, SimpleQueue

from console.host import background
from console.model.action import Outcome
from console.probe.child import Child
from console.probe.interface import Order, Progress
from console.probe.reader import HomeReader, remembering

CORES = min(os.cpu_count() or 1, 4)
SHORT_WORK = 0.05  # seconds; no child is started for work that is over by then


class Cores:
    """An order goes to whichever is free first, this process or a child. So none waits for a child to start."""

    def __init__(self, count: int = CORES) -> None:
        self._count = count
        self._free: SimpleQueue[Child | None] = SimpleQueue()  # None stands for this process
        self._free.put(None)
        self._lock = threading.Lock()
        self._orders = 0  # waiting or being performed
        self._children = 0  # starting, free or at work
        self._is_idle = threading.Event()

    def perform(self, reader: HomeReader, order: Order, progress: Progress) -> Outcome:
        """For an order that writes nothing: one that a child fails at is performed again here."""
        self._count_in()
        try:
            child = self._next_free(progress)
            if child is None:
                return self._perform_here(reader, order, progress)
            outcome = self._perform_in(child, reader, order, progress)
            return outcome if outcome.done else reader.perform(order, progress)
        finally:
            self._count_out()

    def _perform_here(self, reader: HomeReader, order: Order, progress: Progress) -> Outcome:
        try:
            return reader.perform(order, progress)
        finally:
            self._free.put(None)

    def _next_free(self, progress: Progress) -> Child | None:
        while True:
            try:
                return self._free.get(timeout=1)
            except Empty:
                progress(0)  # so that the caller knows that we are alive, and can call it off

    def _perform_in(self, child: Child, reader: HomeReader, order: Order, progress: Progress) -> Outcome:
        is_sound = False
        try:
            outcome = child.perform(remembering(reader.target, reader.agents or ()), order, progress)
            is_sound = outcome.done
            return outcome
        finally:
            self._take_back(child, is_sound=is_sound)

    def _count_in(self) -> None:
        with self._lock:
            self._orders += 1
            self._is_idle.clear()
            if min(self._orders, self._count) > self._children + 1:
                self._children += 1
                background.run_once("starting a reader of histories", self._start_child)

    def _count_out(self) -> None:
        with self._lock:
            self._orders -= 1
            if self._orders:
                return
            self._is_idle.set()
            free = [self._free.get() for _ in range(self._free.qsize())]
            self._free.put(None)
        for child in filter(None, free):
            self._take_back(child, is_sound=False)

    def _start_child(self) -> None:
        if self._is_idle.wait(SHORT_WORK):
            with self._lock:
                self._children -= 1
            return
        child = Child()
        self._take_back(child, is_sound=child.wait_until_ready())

    def _take_back(self, child: Child, *, is_sound: bool) -> None:
        with self._lock:
            if is_sound and self._orders:
                self._free.put(child)
                return
            self._children -= 1
        child.close()
