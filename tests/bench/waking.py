"""From the key that revives a real client to its agent's turn. It needs root, and the clients of `make test-live`."""

import multiprocessing
import os
import time

from tests.bench.response import spread
from tests.live.harness.isolation import run_isolated
from tests.live.harness.programs import CLAUDE_VERSION, CLIENTS
from tests.live.harness.waiting import PATIENCE, eventually
from tests.live.harness.world import World

ROW = "`r` and Enter to the agent's request, on a real client outside tmux"
ROUNDS = 7
READING = 1  # seconds for which a person reads the plan, which are not counted


def seconds_until_shown(console, words):
    """It polls without pause, as the harness's own waits are too coarse for this."""
    began = time.time()
    while not console.shows(words):
        assert time.time() - began < PATIENCE, console.text()
    return time.time() - began


def revive_by_key(ada, console):
    console.wait_for("sleeping")
    ada.pane.press("Escape")
    console.wait_for("r revive")
    console.type("r")
    planning = seconds_until_shown(console, "through its mailbox:")
    time.sleep(READING)
    asked = len(ada.api.requests)
    confirmed = time.time()
    console.type("\r")
    request = eventually(lambda: ada.api.requests[asked:], "the agent's request")[0]
    console.wait_for("revived: a turn began")
    ada.wait_for_turn_end()
    return planning + request.at - confirmed


def measure(pipe):
    with World() as world:
        ada = world.claude(loop="plain", hooks=True, terminal="plain")
        console = world.console()
        pipe.send([revive_by_key(ada, console) for _ in range(ROUNDS)])


def wake(_fixtures):
    if os.geteuid() != 0 or not (CLIENTS / f"claude-{CLAUDE_VERSION}").exists():
        yield ROW, "not measured: it needs root, and the clients of `make test-live`", "2 s"
        return
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)
    scenario = forking.Process(target=run_isolated, args=[lambda: measure(theirs)])
    scenario.start()
    theirs.close()
    seconds = ours.recv()
    scenario.join()
    yield ROW, spread(seconds), "2 s"
