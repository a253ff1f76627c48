"""`make bench`: the installed program against a bare Textual app and against claude-monitor. ARGS picks parts."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from tests.bench import fleets
from tests.bench.terminal import Terminal
from tests.builders import PROGRAM, Agent

PEER = "claude-monitor==4.0.*"
ROUNDS, IDLE = 15, 60
MB = 1_000_000
BARE = ([sys.executable, Path(__file__).with_name("bare.py")], ["ticking"])


class Bench:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack

    def spawn(self):
        child = self._stack.enter_context(subprocess.Popen(["sleep", "7200"]))
        self._stack.callback(child.kill)
        return child

    def fleet(self, name, sizes):
        sessions = fleets.fleet(self.folder / name, sizes, self.spawn)
        return sessions, fleets.settings(self.folder / name, sessions)

    def peer(self):
        subprocess.run([sys.executable, "-m", "venv", self.folder / "peer"], check=True)
        subprocess.run([self.folder / "peer/bin/pip", "install", "-q", PEER], check=True, stderr=subprocess.DEVNULL)
        return ["unshare", "--net", "--map-root-user", self.folder / "peer/bin/claude-monitor"], ["Token Usage"]


def ours(count):
    """The first useful frame has every agent's verdict in its tally, and the panels."""
    return [PROGRAM], [f"{count - -(-count // 10)} well", "dead", "nothing armed", "wakes go ahead"]


def compare(programs, commands=()):
    """First frames and whole commands in interleaved rounds; then all idle side by side, so that the machine's moods hit each alike."""
    frames = {name: [] for name in (*programs, *commands)}
    for _ in range(ROUNDS + 1):
        for name, (argv, words, environment) in programs.items():
            with Terminal(argv, environment) as terminal:
                frames[name].append(terminal.wait(*words))
        for name in commands:
            frames[name].append(timed(*commands[name]))
    took = {name: median(each[1:]) for name, each in frames.items()}
    said = {name: f"{name:<28} {seconds:6.3f} s ({seconds / took['bare app']:5.2f}×)" for name, seconds in took.items()}
    with ExitStack() as stack:
        running = {
            name: stack.enter_context(Terminal(argv, environment)) for name, (argv, _, environment) in programs.items()
        }
        for name, terminal in running.items():
            terminal.wait(*programs[name][1])
        rest(running.values(), 15)
        before = {name: terminal.cpu() for name, terminal in running.items()}
        rest(running.values(), IDLE)
        for name, terminal in running.items():
            idle = (terminal.cpu() - before[name]) / IDLE
            said[name] += f"   idle {idle:6.2%}   {terminal.megabytes():6.1f} MB"
    print(*said.values(), sep="\n")


def rest(terminals, seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(0.2)
        for terminal in terminals:
            terminal.drain()


def timed(argv, environment, stdin=b""):
    began = time.perf_counter()
    subprocess.run(argv, env=environment, input=stdin, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def cpu_seconds(argv, environment):
    before = os.times()
    subprocess.run(argv, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def spread(name, seconds):
    print(
        f"{name:<28} median {median(seconds) * 1000:5.0f} ms   p90 {quantiles(seconds, n=10, method='inclusive')[-1] * 1000:5.0f} ms   worst {max(seconds) * 1000:5.0f} ms"
    )


def keys(terminal, names):
    """Steps down the table, over rows with these names."""
    for name in names:
        terminal.drain(0.11)
        terminal.press("j")
        yield terminal.wait(f"{name} ")


def history(bench, with_peer=True):
    sizes = {"56 MB": [56 * MB // 10] * 10, "560 MB": [56 * MB] * 10, "2 GB in one": [56 * MB // 10] * 9 + [2000 * MB]}
    made = {name: bench.fleet(name.replace(" ", ""), each) for name, each in sizes.items()}
    sessions, small = made["56 MB"]
    programs = {"bare app": (*BARE, small)} | {
        f"10 agents, {name}": (*ours(10), each[1]) for name, each in made.items()
    }
    stop = {"hook_event_name": "Stop", "transcript_path": str(sessions[5].path), "session_crons": [{"loop": True}]}
    commands = {
        "status --json": ([PROGRAM, "status", "--json"], small),
        "loop hook (Stop)": (
            [PROGRAM, "loop", "hook", "--home", sessions[5].agent.home],
            small,
            json.dumps(stop).encode(),
        ),
    }
    compare(programs | ({"claude-monitor, 56 MB": (*bench.peer(), small)} if with_peer else {}), commands)


def alone(bench):
    history(bench, with_peer=False)


def latency(bench):
    sessions, environment = bench.fleet("latency", [MB] * 10)
    with Terminal(ours(10)[0], environment) as terminal:
        terminal.wait(*ours(10)[1])
        terminal.drain(3)
        changes, ends, kills = [], [], []
        for number in range(40):
            terminal.drain(0.2 + number % 7 / 100)
            sessions[0].agent.marker(state=f"change{number}.")
            changes.append(terminal.wait(f"change{number}."))
        for dead, session in enumerate(sessions[2:], 2):
            terminal.drain(0.37)
            now = time.time() - session.agent.now
            session.kill() if dead % 2 else session.fired(now).ended(now)
            (kills if dead % 2 else ends).append(terminal.wait(f"{dead} dead"))
    spread("file change to screen", changes), spread("turn end to dead", ends), spread("kill -9 to dead", kills)


def triage(bench):
    _, environment = bench.fleet("triage", [500 * MB])
    with Terminal([PROGRAM], environment) as terminal:
        opened = terminal.wait("nothing armed")
        terminal.drain(2), terminal.press("t")
        verdict, whole = terminal.wait("Reading the history"), terminal.wait("Events", "turns ")
        print(
            f"500 MB, dead: first frame {opened:.2f} s; triage's verdict {verdict:.2f} s, its history {whole:.1f} s; {terminal.megabytes():.0f} MB"
        )


def report(bench):
    """In CPU seconds, which a busy machine disturbs less than the clock."""
    for size in (56 * MB, 560 * MB):
        _, environment = bench.fleet(f"report{size}", [size] * 10)
        runs = [cpu_seconds([PROGRAM, "report", "--json"], environment) for _ in range(5)]
        print(
            f"report, 10 agents, {size * 10 // MB:>5} MB   median {median(runs):.2f} s of CPU   worst {max(runs):.2f} s"
        )
        shutil.rmtree(bench.folder / f"report{size}")


def scale(bench):
    made = {count: bench.fleet(f"scale{count}", [100_000] * count) for count in (100, 1000)}
    compare(
        {"bare app": (*BARE, made[100][1])}
        | {f"{count} agents": (*ours(count), each[1]) for count, each in made.items()}
    )
    with Terminal(ours(1000)[0], made[1000][1]) as terminal:
        terminal.wait(*ours(1000)[1]), terminal.drain(15)
        spread("key to repaint, 1000 agents", list(keys(terminal, [f"agent{n:04} has" for n in range(10, 610, 10)])))


def busy(bench):
    sessions, environment = bench.fleet("busy", [MB] * 20)
    done = threading.Event()

    def write():
        began, rounds = time.monotonic(), 0
        while not done.wait(began + (rounds := rounds + 1) / 50 - time.monotonic()):
            for session in sessions:
                fleets.request_repaint(session)

    for session in sessions:
        session.typed(-1, "Go.").live("busy")
    with Terminal([PROGRAM], environment) as terminal:
        terminal.wait("20 well"), terminal.drain(3)
        threading.Thread(target=write).start()
        before, presses, lags = terminal.cpu(), [], []
        began = time.monotonic()
        for number in range(4):
            presses += keys(terminal, [f"agent{n:04} is" for n in range(1, 20)])
            terminal.press("Home"), terminal.drain(5)
            sessions[0].agent.marker(state=f"change{number}.")
            lags.append(terminal.wait(f"change{number}."))
        load = (terminal.cpu() - before) / (time.monotonic() - began)
        done.set()
    spread("key, under 1000 records/s", presses)
    print(
        f"{'':<28} {load:.0%} of a core; a change took {', '.join(f'{lag * 1000:.0f}' for lag in lags)} ms as the run went on"
    )


def soak(bench):
    sessions, environment = bench.fleet("soak", [MB] * 10)
    plain, visitor = Agent(bench.folder / "soak/plain", bench.spawn), None
    (plain.client / "sessions").mkdir(parents=True)
    homes = [word for home in (*(each.agent.home for each in sessions), plain.client) for word in ("--home", home)]
    with Terminal([PROGRAM, *homes], environment) as terminal:
        terminal.wait("9 well")
        for change in range(1, 200_001):
            session = sessions[change % 10]
            session.agent.marker(state=str(change)) if change % 3 == 0 and change % 10 else fleets.request_repaint(
                session
            )
            if change % 250 == 0:  # a plain loop goes for good, another comes, and a home vanishes or returns
                if visitor:
                    visitor.entry.unlink(), visitor.path.unlink()
                visitor = plain.session(in_engram=False).looping(-60, due=9000).live(pid=sessions[0].process.pid)
                away, home = sessions[0].agent.login / "away", sessions[0].agent.home
                away.rename(home) if away.exists() else home.rename(away)
            if change % 20 == 0:
                terminal.drain(0.015)
            if change % 20_000 == 0:
                terminal.drain(2)
                process = terminal.process
                print(
                    f"soak, {change:>7,} changes        {terminal.megabytes():.1f} MB   {process.num_threads()} threads   {process.num_fds()} descriptors"
                )


PARTS = {part.__name__: part for part in (history, latency, triage, report, scale, busy, soak, alone)}

if not shutil.which("tmux"):
    sys.exit("the benchmark needs tmux")
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for chosen in sys.argv[1:] or list(PARTS)[:-1]:
    with tempfile.TemporaryDirectory(prefix="engram-console-bench-") as scratch, ExitStack() as cleanup:
        PARTS[chosen](Bench(Path(scratch), cleanup))
        sys.stdout.flush()
