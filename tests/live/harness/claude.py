"""A real Claude Code client, started from a shell, that talks to a scripted API of its own."""

import json
import os
import re
import signal
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil

from tests.live.harness.agent import Agent
from tests.live.harness.messages_api import MessagesApi
from tests.live.harness.plain_terminal import PlainTerminal
from tests.live.harness.programs import CLAUDE_VERSION, PRODUCT, client_program
from tests.live.harness.unguarded_api import UnguardedApi
from tests.live.harness.waiting import PATIENCE, WAKE_PATIENCE, eventually

WAKE_PROMPT = "<loop-wake> Carry on with the loop."
PLAIN_PROMPT = "/loop watch the build"

_KEY = "sk-ant-made-up-for-the-live-tests-0123456789"
_ENV = {
    "ANTHROPIC_API_KEY": _KEY,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
_ALLOWED = ["ScheduleWakeup", "CronCreate", "CronList", "CronDelete", "Monitor", "Agent", "TaskStop", "Workflow"]
_ALLOWED += [f"Bash({program}:*)" for program in ("sleep", "echo", "tail", "engram-console")]
_INPUT_BOX = re.compile(r"─\n❯\xa0?(.*?)\n─", re.DOTALL)


class Claude(Agent):
    def __init__(self, world, name, account, home, *, loop, hooks=None, version=CLAUDE_VERSION, **options):
        super().__init__(world, name, account, home)
        self.loop = loop
        self.hooks = world.hooks if hooks is None else hooks
        self.cwd = account.make_folder(account.home / name)
        api = UnguardedApi if hooks is None and world.hooks else MessagesApi
        self.api = api(WAKE_PROMPT if loop == "marker" else PLAIN_PROMPT, title=name)
        self._set_up(self.hooks, version, **options)

    def _set_up(self, hooks, version, args=(), settings=None, env=None, terminal="tmux"):
        account = self.account
        self.args = list(args)
        account.env |= _ENV
        if not (
            account.home / ".claude.json"
        ).exists():  # a running client rewrites it, and would undo a change of ours
            projects = {str(account.home): {"hasTrustDialogAccepted": True}}
            first_run = {
                "hasCompletedOnboarding": True,
                "hasSeenAutoDefaultNudge": True,
                "theme": "dark",
                "projects": projects,
            }
            account.update_json(".claude.json", first_run | {"customApiKeyResponses": {"approved": [_KEY[-20:]]}})
        account.update_json(".claude/settings.json", {"permissions": {"defaultMode": "default", "allow": _ALLOWED}})
        if hooks:
            account.update_json(
                ".claude/settings.json", json.loads(account.must(PRODUCT, "loop", "hook", "--print-settings"))
            )
        account.update_json(".claude/settings.json", settings or {})

        # These are in the project's settings too, so that they hold for a client that the product starts there.
        own_env = {"ANTHROPIC_BASE_URL": self.api.url}
        project = {"env": own_env}
        if self.loop == "marker":
            own_env["ENGRAM_HOME"] = str(account.make_folder(self.home))
            project["hooks"] = {"SessionStart": [{"hooks": [{"type": "command", "command": f"{PRODUCT} loop hook"}]}]}
        account.update_json(self.cwd / ".claude/settings.json", project)
        self.program = "claude" if version == CLAUDE_VERSION else client_program("claude", version)
        if terminal == "plain":
            self.pane = PlainTerminal(account, self.cwd, own_env | (env or {}))
        else:
            self.pane = account.open_pane(self.name, self.cwd, own_env | (env or {}))

    def launch(self, *args):
        """Starts the client at the pane's shell, and waits for its input box: `launch("--resume", session_id)`."""
        before = {entry["pid"] for entry in self.registry()}
        self.pane.run("clear")
        self.pane.run(self.program, *self.args, *args)

        def ready():
            is_new = any(entry["pid"] not in before and "status" in entry for entry in self.registry())
            return is_new and self.pane.shows(_INPUT_BOX)

        eventually(ready, f"{self.name}'s input box")

    def start_loop(self, *replies, cadence=900):
        """Declares the loop, and runs its first turn; by default that arms a wake."""
        if self.loop == "marker":
            self.account.must(
                PRODUCT, "loop", "start", "--home", self.home, "--topic", "Watch the build", "--cadence", cadence
            )
        self.turn(*replies)

    def submit(self, text):
        """Types a line and presses Enter."""
        self.pane.type(text)
        eventually(lambda: "".join(text.split())[-20:] in "".join(self.draft().split()), "the typed text to show")
        time.sleep(0.6)  # an Enter any sooner is taken for part of a paste
        self.pane.press("Enter")

    def wake(self, *replies, prompt=None):
        """Opens a turn now, by typing the loop's prompt or this one. Returns once the API has the request."""
        self.api.then(*replies)
        asked = len(self.api.requests)
        self.submit(prompt or self.api.wake_prompt)
        eventually(lambda: len(self.api.requests) > asked, f"{self.name}'s request")

    def turn(self, *replies, prompt=None):
        """As `wake`, and waits for the turn to end."""
        self.wake(*replies, prompt=prompt)
        self.wait_for_turn_end()

    def wait_for_turn_end(self, seconds=PATIENCE):
        def ended():
            asked = self.api.requests[-1].at - 0.001  # the client's stamps are cut down to whole milliseconds
            entry = self.entry()
            stamped = [record for record in self.records() if "timestamp" in record]
            since = [record for record in stamped if datetime.fromisoformat(record["timestamp"]).timestamp() >= asked]
            # With a subagent in the background the registry stays at `busy`, and it can miss a very quick turn.
            if any(record.get("subtype") == "turn_duration" for record in since):
                return True
            is_idle = entry.get("status") in ("idle", "shell") and entry["statusUpdatedAt"] / 1000 >= asked
            return is_idle and any(record["type"] == "assistant" for record in since)  # the transcript is written later

        eventually(ended, f"{self.name}'s turn to end", seconds)

    def wait_for_prompt(self, after=None, seconds=WAKE_PATIENCE):
        """Waits for the next prompt to reach the API, such as a real wake's, or for the one that follows `after` prompts."""
        count = len(self.api.prompts) if after is None else after
        return eventually(lambda: self.api.prompts[count:], f"a prompt from {self.name}", seconds)[0]

    def draft(self):
        """What the input box shows, be it typed or a placeholder."""
        return "".join(_INPUT_BOX.findall(self.pane.text())[-1:]).strip()

    def registry(self):
        """The registry entries of the live clients in this agent's folder, oldest first."""
        entries = []
        for path in self.account.home.glob(".claude/sessions/*.json"):
            with suppress(FileNotFoundError, ValueError):  # it is going, or half written
                entries.append(json.loads(path.read_text()))
        ours = [
            each for each in entries if Path(each["cwd"]).is_relative_to(self.cwd) and psutil.pid_exists(each["pid"])
        ]
        return sorted(ours, key=lambda entry: entry["startedAt"])

    def entry(self):
        """The newest live client's registry entry, or an empty one."""
        entries = self.registry()
        return entries[-1] if entries else {}

    @property
    def pid(self):
        return eventually(self.entry, f"a live client of {self.name}")["pid"]

    @property
    def session_id(self):
        return eventually(self.entry, f"a live client of {self.name}")["sessionId"]

    def records(self, session_id=None):
        """The whole lines of its transcript."""
        paths = self.account.home.glob(f".claude/projects/*/{session_id or self.session_id}.jsonl")
        return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]

    def kill(self, how=signal.SIGKILL):
        """Ends the client, and returns the id of the session that it held."""
        pid, session_id = self.pid, self.session_id
        os.kill(pid, how)
        eventually(lambda: not psutil.pid_exists(pid), f"{self.name} to exit")
        return session_id

    def describe(self):
        prompts = "\n".join(repr(prompt[:200]) for prompt in self.api.prompts)
        screen = self.pane.text().rstrip() if isinstance(self.pane, PlainTerminal) else ""
        return f"registry: {self.registry()}\nreplies not given: {list(self.api.script)}\nprompts:\n{prompts}\n{screen}"
