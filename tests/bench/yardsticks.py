"""Work that is measured against a yardstick in the same run, so that the ratio holds on another machine."""

import json
import os
import platform
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.bench.fleets import MB, append_call
from tests.bench.footprint import rest
from tests.bench.programs import Command, Program, console
from tests.builders import PROGRAM

CCUSAGE = "20.0.24"
APPENDS = 30  # one a second, so that they hold one rescan


def medians(commands, rounds):
    """The commands take turns. The first round warms the caches."""
    took = [[command.seconds() for command in commands] for _ in range(rounds + 1)]
    return [median(times) for times in zip(*took[1:], strict=True)]


def row(work, ours, yardstick, theirs, target):
    return work, f"{ours * 1000:,.1f} ms", f"{yardstick}, {theirs * 1000:,.1f} ms", f"{ours / theirs:.1f}×", target


def ccusage(fixtures, fleet):
    """Totals the same transcripts."""
    package = f"@ccusage/ccusage-{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    program = fixtures.folder / "node_modules" / package / "bin/ccusage"
    if not program.exists():
        npm = ["npm", "install", "--no-save", "--no-audit", "--no-fund", "--silent", "--prefix", fixtures.folder]
        subprocess.run([*npm, f"{package}@{CCUSAGE}"], check=True)
        program.chmod(0o755)
    environment = fixtures.operator([])
    project = Path(environment["HOME"], ".claude/projects/-work")
    project.mkdir(parents=True)
    for session in fleet.sessions:
        os.link(session.path, project / session.path.name)
    return Command([program, "claude", "daily", "--offline", "--json"], environment)


def totals(fixtures):
    fleet = fixtures.fleet("totals", [94 * MB // 10] * 10)
    report = Command([PROGRAM, "report", "--since", "7d", "--json"], fleet.environment)
    peer = ccusage(fixtures, fleet)
    counted = sum(agent["tokens"]["total"] for agent in json.loads(report.output())["agents"])
    assert counted == json.loads(peer.output())["totals"]["totalTokens"]
    ours, theirs = medians([report, peer], 5)
    yield row("`report --since 7d`, 10 loops, 94 MB", ours, "ccusage", theirs, "3×")


def triage(fixtures):
    fleet = fixtures.fleet("triage", [500 * MB])
    (theirs,) = medians([ccusage(fixtures, fleet)], 3)
    with console(fleet).open() as terminal:
        terminal.wait("nothing armed")
        terminal.drain(2)
        terminal.press("t")
        verdict = terminal.wait("Reading the history")
        history = terminal.wait("Events", "turns ")
        memory = terminal.megabytes()
    work = f"triage's history of 500 MB (its verdict after {verdict * 1000:.0f} ms, in {memory:.0f} MB)"
    yield row(work, history, "ccusage", theirs, "3×")


def _installed_hooks(session, environment):
    """Each event's command, as the client runs it in this session."""
    settings = Path(environment["HOME"], ".claude/settings.json")
    Command([PROGRAM, "loop", "hook", "--install"], environment).output()
    for event, groups in json.loads(settings.read_text())["hooks"].items():
        payload = {
            "hook_event_name": event,
            "session_id": session.id,
            "transcript_path": str(session.path),
            "cwd": "/work",
            "source": "startup" if event == "SessionStart" else None,
            "prompt": "Hello.",
            "session_crons": [],
        }
        # This one would go on to wait beside the client's dialog. Under `claude -p` it ends once it has started.
        headless = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"} if event == "PermissionRequest" else {}
        argv = ["sh", "-c", groups[0]["hooks"][0]["command"]]
        yield event, Command(argv, environment | headless, json.dumps(payload))


def hooks(fixtures):
    """In a chat beside a running loop. The yardstick goes through a shell too."""
    agent = fixtures.agent("hooks")
    agent.healthy()
    chat = agent.session(-600).typed(-500, "Hello.").ended(-490).live()
    path = f"{Path(PROGRAM).parent}:/usr/bin:/bin"
    environment = {"HOME": str(agent.login), "PATH": path, "CLAUDE_PID": str(chat.process.pid)}
    commands = dict(_installed_hooks(chat, environment))
    python = Command(["sh", "-c", f"{Path(PROGRAM).with_name('python')} -c pass"], environment)
    theirs, *ours = medians([python, *commands.values()], 21)
    for event, took in zip(commands, ours, strict=True):
        yield row(f"the {event} hook, in a session that is no loop", took, "`python -c pass`", theirs, "3×")


def _engram_loop(agent, markers):
    agent.marker()
    for number in range(markers):
        at = -3000 - number * 180
        session = agent.session(at).typed(at + 1, "Hello.").ended(at + 2)
        os.utime(session.path, (agent.now + at,) * 2)
    return agent.session().looping(-1000, due=600).fired(-60).live("busy")


def _plain_loop(agent):
    agent.target = agent.client
    return agent.session(in_engram=False).looping(-1000, due=600).fired(-60).live("busy")


def crowd(fixtures):
    """The watcher's CPU for each appended call. The loops end while it watches, since only then are they kept."""
    loops = {
        "engram": _engram_loop(fixtures.agent("crowd/engram"), 0),
        "markers": _engram_loop(fixtures.agent("crowd/markers"), 3000),
        "plain": _plain_loop(fixtures.agent("crowd/plain")),
        "ended": _plain_loop(fixtures.agent("crowd/ended")),
    }
    to_end = [_plain_loop(loops["ended"].agent) for _ in range(200)]
    with ExitStack() as stack:
        running = {}
        for name, loop in loops.items():
            watcher = Program([PROGRAM, "watch", "--exec", "true"], fixtures.operator([loop.agent.target]), ())
            running[name] = stack.enter_context(watcher.open())
            running[name].wait("sending alerts for")
        now = time.time() - loops["ended"].agent.now
        for session in to_end:
            session.call(now, "ScheduleWakeup", {"stop": True}, {"stopped": True}).ended(now).exit(now)
        running["ended"].settle()
        append_call(loops["ended"])  # the first look after they end makes sure, once, that nothing replaced them
        running["ended"].settle()
        cpu = rest(running, APPENDS, lambda: list(map(append_call, loops.values())))
    yield row("one appended call beside 3,000 session markers", cpu["markers"], "alone", cpu["engram"], "2×")
    yield row("one appended call beside 200 ended loops", cpu["ended"], "alone", cpu["plain"], "2×")
