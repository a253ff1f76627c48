"""One scenario's machine: the operator, the product, and the agents that it watches."""

import json
import os
import sqlite3
from collections import namedtuple
from contextlib import ExitStack, closing

import tomli_w

from tests.live.harness.accounts import Account
from tests.live.harness.claude import Claude
from tests.live.harness.codex import Codex
from tests.live.harness.codex_goal import CodexGoal
from tests.live.harness.isolation import HOME, SCRATCH, mount
from tests.live.harness.programs import CLAUDE_VERSION, PRODUCT, client_program
from tests.live.harness.systemd import UserManager
from tests.live.harness.watcher import Watcher

Event = namedtuple("Event", "at name state cause since text")


class World(ExitStack):
    def __init__(self, hooks=False):
        super().__init__()
        self.hooks = hooks  # whether a client has all our hooks, where its scenario does not say
        assert SCRATCH.exists(), "a scenario must run inside its namespaces"
        self.operator = Account("root", 0, HOME)
        self.accounts = [self.operator]
        self.agents, self.watchers, self.settings = [], [], {}
        self._consoles = 0
        (SCRATCH / "bin/engram-console").symlink_to(PRODUCT)
        (SCRATCH / "bin/claude").symlink_to(client_program("claude", CLAUDE_VERSION))

    def claude(self, name="ada", loop="marker", first=(), start=True, cadence=900, account=None, **options):
        """Starts a client. With a `loop` ("marker", "plain" or None), its first turn has run, on the replies in `first`.

        `start=False` stops at the empty input box. The other options are `args`, `settings`, `env`, `version`, `hooks`,
        and `terminal`, which is "tmux" or "plain".
        """
        account = account or self.operator
        home = self._engram_home(account, name) if loop == "marker" else account.home / ".claude"
        agent = Claude(self, name, account, home, loop=loop, **options)
        self.agents.append(agent)
        agent.configure(**{"name": name} if loop == "marker" else {})
        agent.launch()
        if loop and start:
            agent.start_loop(*first, cadence=cadence)
        return agent

    def codex(self, name="cody", first=(), start=True, cadence=900, account=None):
        """Starts a Codex loop, one for each account. `start=False` stops before the loop is declared.

        A user manager needs a user, so from here on the operator is not root.
        """
        self._leave_root()
        account = account or self.operator
        agent = Codex(self, name, account, self._engram_home(account, name), self.systemd(account))
        self.agents.append(agent)
        agent.configure(name=name)
        agent.launch()
        agent.install_units()
        if start:
            agent.start_loop(*first, cadence=cadence)
        return agent

    def codex_goal(self, objective="Migrate all shards", first=(), name="shards", args=(), account=None):
        """Starts Codex in a pane, and sets a goal whose first replies are `first`. It writes no settings of ours."""
        agent = CodexGoal(self, name, account or self.operator)
        self.agents.append(agent)
        agent.launch(*args)
        agent.set_goal(objective, *first)
        return agent

    def systemd(self, account):
        """Starts the account's user manager."""
        manager = self.enter_context(UserManager(account))
        manager.wait_until_ready()
        return manager

    def add_user(self, name, home=None):
        uid = 61000 + len(self.accounts)
        account = Account(name, uid, home or f"/home/{name}")
        with open("/etc/passwd", "a") as users, open("/etc/group", "a") as groups:
            users.write(f"{name}:*:{uid}:{uid}::{account.home}:/bin/bash\n")
            groups.write(f"{name}:*:{uid}:\n")
        self.accounts.append(account)
        return account

    def sudo_user(self, name="agent-ada", read_only=False):
        """A user whom the product reaches only through sudo. From here on, the operator is not root."""
        self._leave_root()
        commands = f"{PRODUCT} probe --read-only" if read_only else f"{PRODUCT} probe, {PRODUCT} probe *"
        self.accounts[0].write(f"/etc/sudoers.d/{name}", f"operator ALL=({name}) NOPASSWD: {commands}\n", 0o440)
        return self.add_user(name)

    def configure(self, **keys):
        """Sets top-level keys of the product's settings: `limits={"quiet_turn": "5s"}`."""
        self.settings |= keys
        self.operator.write(".config/engram-console/config.toml", tomli_w.dumps(self.settings))

    def run(self, *arguments, **options):
        """Runs a product command as the operator, and returns the finished process."""
        done = self.operator.run(PRODUCT, *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def status(self):
        done = self.run("status", "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def watch(self, *arguments, hold="1s"):
        """Starts `watch`, and waits for its first look."""
        watcher = Watcher(self.operator, HOME / f"watcher-{len(self.watchers)}", ["--hold", hold, *arguments])
        self.watchers.append(watcher)
        watcher.wait_until_ready()
        return watcher

    def console(self, *arguments, size=(120, 40), env=None):
        """Starts the console in a pane of the operator's, and returns the pane at once."""
        self._consoles += 1
        pane = self.operator.open_pane(f"console-{self._consoles}", env=env, size=size)
        pane.run("engram-console", *arguments)
        return pane

    def journal(self):
        """The product's journal, oldest first."""
        path = self.operator.home / ".local/state/engram-console/journal.db"
        if not path.exists():
            return []
        with closing(sqlite3.connect(path)) as journal:
            return [
                Event(*row) for row in journal.execute(f"SELECT {', '.join(Event._fields)} FROM events ORDER BY id")
            ]

    def describe(self):
        """The titles and texts that go with a failure."""
        sections = [(agent.name, agent.describe()) for agent in self.agents]
        sections.append(("journal", "\n".join(" ".join(map(str, event)) for event in self.journal())))
        for account in self.accounts:
            for pane in account.run("tmux", "list-panes", "-aF#{pane_id} #{session_name}").stdout.splitlines():
                text = account.run("tmux", "-u", "capture-pane", "-pt", pane.split()[0]).stdout
                sections.append((f"{account.name}'s pane {pane}", text.rstrip()))
        sections += [("watch", watcher.log()) for watcher in self.watchers]
        status = self.operator.run(PRODUCT, "status", "--json")
        return [*sections, ("status --json", " ".join(status.stdout.split()) + status.stderr)]

    def _leave_root(self):
        if self.operator.uid:
            return
        assert not self.agents, "call `sudo_user` or `codex` before starting any other agent"
        self.operator = self.add_user("operator", HOME)
        for path in (HOME, *HOME.rglob("*")):
            os.chown(path, self.operator.uid, self.operator.uid)
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", "/etc/sudoers.d")

    def _engram_home(self, account, name):
        usual = account.home / ".engram"
        is_taken = any(agent.home == usual for agent in self.agents)
        return account.home / f".engram-{name}" if is_taken else usual
