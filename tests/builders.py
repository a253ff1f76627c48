"""Small builders for agents' homes, and real servers and terminals to test against."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from console.config.discovery import roster
from console.config.reload import SettingsFollower
from console.config.settings import load_settings, settings_path, state_folder
from console.demo.scribe import Scribe, stamp
from console.fleet.fleet import Fleet
from console.host.host import this_host
from console.host.processes import Processes
from console.journal.journal import Journal
from console.kinds.registry import judge
from console.model.memory import Memory
from console.model.settings import AgentSettings, Limits, Target
from console.probe.reader import HomeReader

PROGRAM = os.environ.get("ENGRAM_CONSOLE") or str(Path(sys.executable).with_name("engram-console"))
STANDINS = Path(__file__).parent / "standins"
PROMPT = "<loop-wake>\nCarry on."
HOSTILE = "[/] [bold red]x[@click=app.quit] \x1b]0;title\x07\x1b[2J \x9b31m \u202e"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
not_root = pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything; make test-system covers this")


def eventually(condition, seconds=30):
    """Waits for something to become true. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def run(*arguments, stdin=""):
    done = subprocess.run([PROGRAM, *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def configure(text):
    path = Path(settings_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def install(standin, name):
    """Puts one of our stand-in programs on the PATH."""
    path = Path(os.get_exec_path()[0], name)
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(STANDINS / standin)])} "$@"\n')
    path.chmod(0o755)


@contextmanager
def fleet_of(*agents, now=time.time, follow=True, read_only=False, names=()):
    """The agents given, or those in the settings."""
    settings, journal = load_settings(), Journal(f"{state_folder()}/journal.db")
    homes = tuple(str(agent.target) for agent in agents)
    found = roster(homes, settings, settings_path(), names)
    fleet = Fleet(settings, found, journal, this_host()._replace(now=now), read_only=read_only)
    fleet.start(follow=follow, follower=SettingsFollower(homes, names))
    try:
        assert fleet.ready.wait(30)
        yield fleet
    finally:
        fleet.close()
        journal.close()


def state_of(judged):
    verdict = judged.verdict
    return f"{verdict.state}/{verdict.cause}" if verdict.cause else str(verdict.state)


def rulings(fleet):
    return {judged.name: state_of(judged) for judged in fleet.statuses()}


def codes(judged):
    return {str(finding.code) for finding in judged.findings}


def tree(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in Path(folder).rglob("*")}


class Agent:
    """One login home. Times are seconds from `now`: -60 is a minute ago."""

    def __init__(self, login, spawn, now=None, name=None):
        self.login, self.spawn, self.now = login.resolve(), spawn, now or int(time.time())
        self.home = self.target = self.login / ".engram"
        self.client = self.login / ".claude"
        self.write("config.json", {"agent_name": name or login.name})

    def iso(self, at):
        return stamp(self.now + at)

    def write(self, name, content="", at=0):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        os.utime(path, (self.now + at,) * 2)
        return path

    def read(self, name):
        return json.loads((self.home / name).read_text())

    def marker(self, at=-60, **fields):
        usual = {
            "activated": self.iso(min(at, -7200)),
            "kind": "work",
            "topic": "review queue",
            "state": "PR 41 is next",
        }
        return self.write("loop-mode.json", usual | {"cadence_seconds": 900, "pacer": "scheduleWakeup"} | fields, at)

    def session(self, began=-7200, **options):
        return Session(self, began, **options)

    def healthy(self):
        self.marker()
        return self.session().looping(-60, due=840).live()

    def forgetful(self, at=-720):
        """Its last wake turn ended with nothing armed."""
        self.marker(at=at)
        return self.session().looping(at - 910, due=at - 10).fired(at - 10).ended(at, "Back soon.").live()

    def tool(self, name, **options):
        """A process that runs one of ENGRAM's scripts, outside any client."""
        script = self.write(f"tools/{name}", "import sys; sys.stdin.read()" if name.endswith(".py") else "read -r _")
        interpreter = sys.executable if name.endswith(".py") else "bash"
        return self.spawn(
            interpreter, str(script), stdin=subprocess.PIPE, env=os.environ | {"HOME": str(self.login)}, **options
        )

    def all_judged(self, after=0, memory=None, **settings):
        host = this_host()._replace(now=lambda: self.now + after)
        agent = AgentSettings(**settings)
        seen = HomeReader(Target(str(self.target), bool(agent.max_wakes or agent.max_tokens)), host).look()
        return [judge(each, memory or Memory(), agent, Limits(), host.now()) for each in seen]

    def judged(self, **options):
        (only,) = self.all_judged(**options)
        return only

    def run(self, *arguments, **options):
        return run(*arguments, "--home", self.target, **options)

    def status(self):
        (only,) = json.loads(self.run("status", "--json").stdout)["agents"]
        return only


class Session:
    """A Claude Code session. Each step takes its time, and returns the session."""

    def __init__(self, agent, began, in_engram=True, name=None, **marker):
        self.agent, self.began, self.last, self.process = agent, began, began, None
        self.id = name or str(uuid.uuid4())
        self.path = agent.write(agent.client / "projects/-work" / f"{self.id}.jsonl")
        self.scribe = Scribe(str(self.path), lambda: agent.now + self.last)
        (agent.client / "sessions").mkdir(exist_ok=True)
        if in_engram:
            agent.write(f"sessions/{self.id}.json", {"transcript_path": str(self.path), "role": "interactive"} | marker)

    def __getattr__(self, step):
        """Any of the scribe's own steps, at a time."""

        def at_time(at, *arguments, **fields):
            self.last = at
            getattr(self.scribe, step)(*arguments, **fields)
            return self

        return at_time

    def fired(self, at, prompt=PROMPT, job=None):
        return self.__getattr__("fired")(at, prompt, job)

    def arm(self, at, due, prompt=PROMPT, **more):
        return self.armed(at, self.agent.now + due, prompt, due - at, **more)

    def looping(self, at, due, prompt=PROMPT):
        return self.typed(at - 5, "Start the loop.").arm(at, due, prompt).ended(at)

    def cycle(self, at, every=900, prompt=PROMPT):
        return self.fired(at, prompt).arm(at + 2, at + every, prompt).ended(at + 2)

    def cron(self, at, expression, prompt, due, job="c1", **more):
        result = {"id": job, "recurring": True, "durable": False, "nextFireAt": (self.agent.now + due) * 1000} | more
        return self.call(at, "CronCreate", {"cron": expression, "prompt": prompt}, result)

    def live(self, status="idle", began=None, pid=None, **more):
        """Gives it a running process, and says so in the registry."""
        if pid is None and (self.process is None or began is not None):
            self.process = self.agent.spawn()
        pid = pid or self.process.pid
        self.began = self.began if began is None else began
        started = self.agent.now + self.began
        entry = {"pid": pid, "sessionId": self.id, "procStart": Processes().start(pid), "startedAt": started * 1000}
        entry |= {"status": status, "statusUpdatedAt": (self.agent.now + self.last) * 1000, "cwd": "/work"}
        self.entry = self.agent.write(self.agent.client / f"sessions/{pid}.json", entry | more)
        return self

    def kill(self):
        """Its entry stays. The real client's is never older than the last turn that it ran."""
        self.process.kill()
        self.process.wait()
        entry = json.loads(self.entry.read_text())
        self.entry.write_text(json.dumps(entry | {"statusUpdatedAt": (self.agent.now + self.last) * 1000}))
        return self

    def let_go(self, at):
        """What a client writes as it exits, or changes to another session."""
        began = self.agent.now + self.began
        return self.add(at, "cost-state", startTime=began * 1000, totalDuration=(at - self.began) * 1000)

    def exit(self, at):
        self.let_go(at).kill().entry.unlink()
        return self

    def _next(self, at):
        return Session(self.agent, self.began, in_engram=False).add(at, "mode")

    def _hand_process_to(self, session, at):
        session.process = self.process
        return session.live(sessionSince=(self.agent.now + at) * 1000)

    def clear(self, at, **carry):
        """/clear. It returns the new session, as `branch` and `background` do."""
        new = self.let_go(at)._next(at).carried(at, **carry).user(at, "<command-name>/clear</command-name>")
        return self._hand_process_to(new, at)

    def branch(self, at):
        records = [json.loads(line) | {"forkedFrom": {"sessionId": self.id}} for line in self.path.open()]
        new = self.let_go(at)._next(at)
        new.path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return self._hand_process_to(new, at)

    def background(self, at):
        """The new session has no client until `live`, and no file until its first turn."""
        new = Session(self.agent, at + 1, in_engram=False)
        new.last = at + 1
        new.path.unlink()
        self.add(at, "continued-in", continuedInSessionId=new.id).exit(at)
        return new

    def subagent(self, at, name, folder="", **meta):
        """One more reply in a subagent's own transcript."""
        path = self.path.with_suffix("") / "subagents" / folder / f"agent-{name}.jsonl"
        Scribe(str(path), lambda: self.agent.now + at).reply({"type": "text", "text": "Reading."}, None, f"m{at}")
        self.agent.write(path.with_suffix(".meta.json"), meta, at)
        return self


class Aspirations:
    """An aspirations repository with one agent, alpha."""

    def __init__(self, agent, state="RUNNING", old=False, zone="UTC"):
        self.agent, self.runner = agent, agent.spawn()
        agent.target = agent.login / "mind"
        self.folder = agent.target / ("alpha" if old else "agents/alpha") / "session"
        self.log = agent.target / (".stop-hook-log" if old else "core/logs/stop-hook.log")
        agent.write(agent.target / "core/config/aspirations.yaml", "runner_heartbeat:\n  stale_minutes: 60\n")
        agent.write(agent.target / ".claude/settings.json", {"env": {"TZ": zone}} if zone else {})
        self.write("agent-state", f"{state}\r\n", -40000).write("agent-mode", "autonomous\n", -40000)
        if state == "RUNNING":
            self.write("running-session-id", "5e55\n", -40000).write("runner-token", "t", -40000)
            self.write("runner-proc", f"{self.runner.pid}:{Processes().start(self.runner.pid)}", -40000)

    def stamp(self, at):
        return self.agent.iso(at)[:19]

    def write(self, name, content="", at=0):
        self.agent.write(self.folder / name, content, at)
        return self

    def active(self, heartbeat, diary, entry="phase_end"):
        if heartbeat is not None:
            self.write("runner-heartbeat", at=heartbeat)
        marker = {"entry_type": entry, "phase": "phase-4-execute", "timestamp": self.stamp(diary)}
        return self.write("execution-diary.jsonl", json.dumps(marker) + "\n", diary)

    def hook_said(self, words, *times):
        self.agent.write(self.log, "".join(f"{self.stamp(at)} {words} sid=5e55 agent=alpha\n" for at in times))
        return self

    def transcript(self):
        self.agent.client = Path.home() / ".claude"
        return self.agent.session(-40000, in_engram=False, name="5e55")


class Server(ThreadingHTTPServer):
    """A loopback HTTP server. `replies` maps a path to a status and a body; `heard` keeps each request."""

    def __init__(self):
        self.replies, self.heard, self.delay = {}, [], 0
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                outer.heard.append({"path": self.path, "token": self.headers.get("Authorization"), "body": body})
                time.sleep(outer.delay)
                status, reply = outer.replies.get(self.path, (200, {}))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(reply.encode() if isinstance(reply, str) else json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Tmux:
    """A tmux server of our own."""

    def __enter__(self):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self._folder = tempfile.mkdtemp(prefix="tmux-", dir="/tmp")  # a socket's path must be short
        return self

    def __exit__(self, *_):
        self("kill-server")
        shutil.rmtree(self._folder)

    def __call__(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder}/s", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, cwd="/", env=os.environ | {"SHELL": "/bin/sh"}
        ).stdout

    def open(self, *argv, size=(120, 40), then=""):
        """Runs a program in a session of its own, and returns the pane."""
        command = shlex.join(map(str, argv))
        command = f"{command}; {then}" if then else f"exec {command}"
        return self("new-session", "-d", "-P", "-F", "#{pane_id}", "-x", size[0], "-y", size[1], command).strip()

    def ask(self, pane, variable):
        return self("display-message", "-p", "-t", pane, f"#{{{variable}}}").strip()

    def screen(self, pane):
        return self("capture-pane", "-p", "-t", pane)

    def sees(self, pane, words):
        try:
            return eventually(lambda: words in self.screen(pane))
        except AssertionError:
            raise AssertionError(f"{words!r} never appeared on:\n{self.screen(pane)}") from None

    def press(self, pane, *keys):
        self("send-keys", "-t", pane, *keys)
