"""What it costs to start the program, and to leave it running."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.bench.fleets import MB, append_call, append_reply
from tests.bench.programs import Command, Program, bare_app, console, watcher
from tests.builders import PROGRAM

BARE = "a bare Textual app, ticking once a second"
PEER = "claude-monitor==4.0.*"
ROUNDS = 9
IDLE = 125  # so that it holds one rescan of 1,000 agents


def start(fixtures):
    """The programs take turns, so that the machine's moods hit each alike. The first round warms the caches."""
    small, thousand = fixtures.small, console(fixtures.thousand)
    session = small.sessions[5]
    stop = {"hook_event_name": "Stop", "transcript_path": str(session.path), "session_crons": [{"loop": True}]}
    hook = Command([PROGRAM, "loop", "hook", "--home", session.agent.home], small.environment, json.dumps(stop))
    timed = {
        BARE: (bare_app(fixtures), ""),
        **{f"first frame: {name}": (console(fleet), "1.5×") for name, fleet in fixtures.ten_agents.items()},
        "first frame: 100 agents": (console(fixtures.hundred), ""),
        "first rows: 1,000 agents": (thousand._replace(words=("agent0000", "nothing armed")), "3×"),
        "the end of `status --json`, 10 agents": (
            Command([PROGRAM, "status", "--json"], small.environment, exit_code=1),
            "0.6×",
        ),
        "the end of `loop hook` on Stop": (hook, "as `status`"),
    }
    os.sync()  # so that writing the fixtures out does not fall in the rounds
    everyone = median(thousand.seconds() for _ in range(3))
    rounds = [{name: program.seconds() for name, (program, _) in timed.items()} for _ in range(ROUNDS + 1)]
    took = {name: median(each[name] for each in rounds[1:]) for name in timed}
    for name, (_, target) in timed.items():
        yield name, f"{took[name]:.2f} s", f"{took[name] / took[BARE]:.2f}×", target
    yield "every verdict: 1,000 agents", f"{everyone:.1f} s", f"{everyone / took[BARE]:.0f}×", ""


def rest(terminals, seconds, each_second=lambda: None):
    """Returns the share of a core that each program took."""
    began = time.monotonic()
    before = {name: terminal.cpu() for name, terminal in terminals.items()}
    for second in range(1, seconds + 1):
        each_second()
        time.sleep(max(began + second - time.monotonic(), 0))
        for terminal in terminals.values():
            terminal.drain()
    return {name: (terminal.cpu() - before[name]) / seconds for name, terminal in terminals.items()}


def idle(fixtures):
    """All side by side. Those of ten agents start first, so that the large fleets do not hold up their first 5 s."""
    long_used = fixtures.long_used_home()
    one_home, many_homes = [long_used.agent.client], [each.agent.home for each in fixtures.thousand.sessions]
    first = {
        BARE: (bare_app(fixtures), ""),
        **{name: (console(fleet), "CPU 2×, memory 1.5×") for name, fleet in fixtures.ten_agents.items()},
    }
    later = {
        "100 agents": (console(fixtures.hundred), ""),
        "1,000 agents": (console(fixtures.thousand), ""),
        "`watch` with metrics, 1,000 agents": (watcher(fixtures, many_homes), "CPU 3%"),
        "a long-used home, at one call a second": (
            Program([PROGRAM], fixtures.operator(one_home), ("1 well",)),
            "CPU 2%",
        ),
        "`watch` with metrics, on that home": (watcher(fixtures, one_home), "CPU 2%"),
    }
    large = [name for name in later if "1,000" in name]
    with ExitStack() as stack:
        running = {name: stack.enter_context(program.open()) for name, (program, _) in first.items()}
        early = {}
        for name, terminal in running.items():
            time.sleep(max(5 - terminal.wait(*first[name][0].words), 0))
            early[name] = terminal.megabytes()
        running |= {name: stack.enter_context(program.open()) for name, (program, _) in later.items()}
        for name, (program, _) in later.items():
            running[name].wait(*program.words)
        for name in large:
            running[name].settle()
        cpu = rest(running, IDLE, lambda: append_call(long_used))
        late = {name: terminal.megabytes() for name, terminal in running.items()}

    def cell(figures, name, shape):
        if name not in figures:
            return ""
        is_compared = name in first and name != BARE
        return shape.format(figures[name]) + (f" ({figures[name] / figures[BARE]:.2f}×)" if is_compared else "")

    for name, (_, target) in (first | later).items():
        yield name, cell(cpu, name, "{:.2%}"), cell(early, name, "{:.0f} MB"), cell(late, name, "{:.0f} MB"), target


def peer(fixtures):
    """It gets the small fleet's transcripts in its ~/.claude, and no network."""
    installed, environment = fixtures.folder / "peer", fixtures.operator([])
    subprocess.run([sys.executable, "-m", "venv", installed], check=True)
    subprocess.run([installed / "bin/pip", "install", "--quiet", PEER], check=True)
    project = Path(environment["HOME"], ".claude/projects/-work")
    project.mkdir(parents=True)
    for session in fixtures.small.sessions:
        os.link(session.path, project / session.path.name)
    argv = ["unshare", "--net", "--map-root-user", installed / "bin/claude-monitor"]
    program = Program(argv, environment, ("Token Usage",))
    program.seconds()
    took = median(program.seconds() for _ in range(3))
    with program.open() as terminal:
        terminal.wait(*program.words)
        terminal.drain(15)
        cpu = rest({PEER: terminal}, 60)[PEER]
        yield "claude-monitor 4.0, 56 MB", f"{took:.1f} s", f"{cpu:.1%}", f"{terminal.megabytes():.0f} MB"


def soak(fixtures):
    fleet, plain = fixtures.fleet("soak", [MB] * 10), fixtures.agent("soak/plain")
    sessions, visitor = fleet.sessions, None
    (plain.client / "sessions").mkdir(parents=True)
    environment = fixtures.operator([*(each.agent.home for each in sessions), plain.client])
    with Program([PROGRAM], environment, ()).open() as terminal:
        terminal.wait(fleet.tally)
        for change in range(1, 200_001):
            session = sessions[change % 10]
            if change % 3 == 0 and change % 10:
                session.agent.marker(state=str(change))
            else:
                append_reply(session)
            if change % 250 == 0:  # a plain loop goes for good, another comes, and a home vanishes or returns
                if visitor:
                    visitor.entry.unlink()
                    visitor.path.unlink()
                visitor = plain.session(in_engram=False).looping(-60, due=9000).live(pid=sessions[0].process.pid)
                away, home = sessions[0].agent.login / "away", sessions[0].agent.home
                if away.exists():
                    away.rename(home)
                else:
                    home.rename(away)
            if change % 20 == 0:
                terminal.drain(0.015)
            if change in (20_000, 100_000, 200_000):
                terminal.drain(2)
                process = terminal.process
                yield (
                    f"{change:,}",
                    f"{terminal.megabytes():.1f} MB",
                    str(process.num_threads()),
                    str(process.num_fds()),
                )
