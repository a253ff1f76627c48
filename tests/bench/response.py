"""How soon the screen answers a change or a key."""

import threading
import time
from statistics import median

from tests.bench.fleets import MB, append_reply
from tests.bench.programs import console


def spread(seconds):
    return f"median {median(seconds) * 1000:,.0f} ms, worst {max(seconds) * 1000:,.0f} ms"


def step_down(terminal, names):
    """Moves down the table, and yields the seconds until each of these names is in the verdict."""
    for name in names:
        terminal.drain(0.11)
        terminal.press("j")
        yield terminal.wait(f"{name} ")


def change_marker(terminal, session, number):
    session.agent.marker(topic=f"={number}=")  # short, since the panel may have only one line
    return terminal.wait(f"={number}=")


def latency(fixtures):
    fleet = fixtures.fleet("latency", [MB] * 10)
    program = console(fleet)
    changes, ends, kills = [], [], []
    with program.open() as terminal:
        terminal.wait(*program.words)
        terminal.drain(3)
        for number in range(21):
            terminal.drain(0.2 + number % 7 / 100)
            changes.append(change_marker(terminal, fleet.sessions[0], number))
        for dead, session in enumerate(fleet.sessions[2:], 2):
            terminal.drain(0.37)
            if dead % 2:
                session.kill()
                kills.append(terminal.wait(f"{dead} dead"))
            else:
                now = time.time() - session.agent.now
                session.fired(now).ended(now)
                ends.append(terminal.wait(f"{dead} dead"))
    yield "file change to screen", spread(changes), "median 100 ms"
    yield "turn end to `dead`; a second of it is a deliberate wait for a queued turn", spread(ends), "3 s"
    yield "`kill -9` to `dead`", spread(kills), "3 s"


def keys(fixtures):
    program = console(fixtures.thousand)
    with program.open() as terminal:
        terminal.wait(*program.words)
        terminal.settle()
        presses = list(step_down(terminal, [f"agent{number:04} has" for number in range(10, 410, 10)]))
    yield "key to repaint, 1,000 agents", spread(presses), "50 ms"


def busy(fixtures):
    fleet = fixtures.fleet("busy", [MB] * 20)
    done = threading.Event()

    def write():
        due = time.monotonic()
        while not done.wait((due := due + 1 / 50) - time.monotonic()):
            for session in fleet.sessions:
                append_reply(session)

    for session in fleet.sessions:
        session.typed(-1, "Go.").live("busy")
    presses, lags = [], []
    with console(fleet).open() as terminal:
        terminal.wait("20 well")
        terminal.drain(2)
        writer = threading.Thread(target=write)
        writer.start()
        try:
            before, began = terminal.cpu(), time.monotonic()
            for number in range(3):
                presses += step_down(terminal, [f"agent{row:04} is" for row in range(1, 20)])
                terminal.press("Home")
                terminal.drain(1.5)
                lags.append(change_marker(terminal, fleet.sessions[0], number))
            load = (terminal.cpu() - before) / (time.monotonic() - began)
        finally:
            done.set()
            writer.join()
    in_turn = ", ".join(f"{lag * 1000:.0f}" for lag in lags)
    yield "key to repaint, while 20 agents each append 50 records a second", spread(presses), "50 ms"
    yield "file change to screen, as that goes on", f"{in_turn} ms, at {load:.0%} of a core", "no backlog"
