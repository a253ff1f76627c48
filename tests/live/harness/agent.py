"""An agent as the product sees it, whichever client runs it."""

from tests.live.harness.waiting import PATIENCE, eventually


class Agent:
    def __init__(self, world, name, account, home):
        self.world, self.name, self.account, self.home = world, name, account, home

    def configure(self, **keys):
        """Sets keys in the `[[agents]]` entry of this agent's home: `auto_revive=2`."""
        entries = self.world.settings.setdefault("agents", [])
        entry = next((each for each in entries if each["home"] == str(self.home)), None)
        if entry is None:
            entries.append(entry := {"home": str(self.home)})
        if self.account.home != self.world.operator.home:
            entry["user"] = self.account.name
        entry.update(keys)
        self.world.configure()

    def status(self):
        """Its part of `status --json`, or None. Agents that share a home are told apart by name."""
        found = [each for each in self.world.status()["agents"] if each["home"] == str(self.home)]
        if len(found) > 1 or sum(agent.home == self.home for agent in self.world.agents) > 1:
            found = [each for each in found if self.name in each["name"]]
        assert len(found) <= 1, f"{self.name} is listed {len(found)} times"
        return found[0] if found else None

    def wait_until(self, condition, what="a condition on its status", seconds=PATIENCE):
        """Waits until `condition(status)` is true, and returns that status."""

        def met():
            status = self.status()
            return status if status and condition(status) else None

        return eventually(met, f"{self.name}: {what}", seconds, costly=True)

    def wait_for(self, state, cause=None, seconds=PATIENCE):
        """Waits for a state and, if one is given, a cause. Returns the status."""

        def matches(status):
            return status["verdict"]["state"] == state and cause in (None, status["verdict"]["cause"])

        return self.wait_until(matches, f"{state} ({cause or 'any cause'})", seconds)

    def command(self, *arguments, **options):
        """Runs a product command on this agent: `command("revive", "--yes")`."""
        return self.world.run(*arguments, "--agent", self.status()["name"], **options)
