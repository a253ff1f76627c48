"""A real fleet: agents under their own users, watched by a third through the real sudo and ssh."""

import json
import subprocess
from pathlib import Path

import psutil

from tests.builders import STANDINS, eventually, run


def states(machine, *more):
    agents = json.loads(machine.run("status", "--json", *more).stdout)["agents"]
    return {each["name"]: each["verdict"]["cause"] or each["verdict"]["state"] for each in agents}


def test_the_operator_watches_overrides_and_ends_loops_that_it_cannot_itself_read(machine, seats):
    machine.configure("")
    assert list(states(machine, "--home", seats[0].agent.home).values()) == ["unreadable"]
    machine.configure(machine.agents)
    assert states(machine) == {"ada": "sleeping", "wren": "sleeping"}
    assert machine.run("mode", "user", "--ttl", "5m", "--all").returncode == 0
    owners = [(each.agent.home / "presence-mode.json").stat().st_uid for each in seats]
    assert owners == [machine.ada.pw_uid, machine.wren.pw_uid]
    assert set(states(machine).values()) == {"suspended"}
    assert json.loads(machine.run("triage", "--json", "--agent", "wren").stdout)["track_record"]["wakes_armed"] == 1
    assert machine.run("end", "--yes", "--all").returncode == 0
    assert set(states(machine).values()) == {"stopping"}
    assert not any((each.agent.home / "loop-mode.json").exists() for each in seats)
    assert machine.run("end", "--undo", "--all").returncode == 0
    assert set(states(machine).values()) == {"suspended"}


def test_ssh_and_sudo_combine(machine, seats):
    machine.configure(
        f'[[agents]]\nhost = "as-operator"\nuser = "{machine.ada.pw_name}"\nprobe = ["{machine.program}"]'
    )
    assert machine.run("mode", "user").returncode == 0
    assert states(machine) == {"ada": "suspended"}


def test_discovery_finds_the_group_and_doctors_own_lines_mend_it(machine, seats):
    machine.configure("")
    machine.allow()
    assert set(states(machine).values()) == {"unreachable"}
    rules = [row.strip() for row in machine.run("doctor").stdout.splitlines() if "NOPASSWD" in row]
    machine.allow(*(rule for rule in rules if rule.endswith("--read-only")))
    assert states(machine).items() >= {"ada": "sleeping", "wren": "sleeping"}.items()
    assert "this probe is read-only" in machine.run("mode", "user", "--agent", "ada").stderr
    machine.allow(*(rule for rule in rules if rule.endswith("*")))
    assert machine.run("mode", "user", "--agent", "ada").returncode == 0


def test_a_killed_connection_is_unreachable_and_then_recovers_as_do_lost_permissions(machine, seats, spawn):
    metrics = Path(machine.operator.pw_dir, "loops.prom")
    metrics.unlink(missing_ok=True)
    watcher = spawn(machine.program, "watch", "--metrics-file", metrics, **machine.as_user(machine.operator))

    def shows(name, state, cause=""):
        return lambda: (
            metrics.exists() and f'agent="{name}",kind="engram",state="{state}",cause="{cause}"' in metrics.read_text()
        )

    eventually(shows("wren", "sleeping"))
    (connection,) = (child for child in psutil.Process(watcher.pid).children() if child.name() == "ssh")
    connection.kill()
    eventually(shows("wren", "unknown", "unreachable"))
    assert shows("ada", "sleeping")()
    eventually(shows("wren", "sleeping"))
    seats[0].agent.home.chmod(0)
    eventually(shows("ada", "unknown", "unreadable"))
    seats[0].agent.home.chmod(0o700)
    eventually(shows("ada", "sleeping"))


def test_two_watchers_and_one_death_give_apprise_one_alert_and_one_recovery(machine, seats, spawn, server):
    machine.configure(
        f'[alerts]\nhold = "1s"\nnotify = ["json://{server.url.removeprefix("http://")}/hook"]\n{machine.agents}'
    )
    watchers = [
        spawn(machine.program, "watch", stdout=subprocess.PIPE, **machine.as_user(machine.operator)) for _ in range(2)
    ]
    assert all(b"watching" in watcher.stdout.readline() for watcher in watchers)
    seats[1].fired(-9).ended(-8)
    eventually(lambda: server.heard)
    seats[1].cycle(-5)
    eventually(lambda: len(server.heard) > 1)
    for watcher in watchers:
        watcher.terminate()
        watcher.wait(30)
    assert [json.loads(each["body"])["title"] for each in server.heard] == ["wren: dead (no-rearm)", "wren: recovered"]


def test_root_acts_as_the_homes_owner(machine, seats):
    ada = seats[0].agent
    assert ada.run("mode", "auto").returncode == 0
    assert (ada.home / "presence-mode.json").stat().st_uid == machine.ada.pw_uid
    assert json.loads(ada.run("triage", "--json").stdout)["timeline"]
    ada.home.chmod(0o500)  # which would not stop root itself
    assert "permission denied" in run("mode", "user", "--home", ada.home).stderr
    ada.home.chmod(0o700)


def test_revive_and_attach_reach_the_agents_own_tmux_through_sudo(machine, seats, tmux):
    session, login = seats[0].fired(-9).ended(-8).kill(), machine.ada.pw_dir
    session.entry.unlink()
    Path(login, "client.py").write_text((STANDINS / "client.py").read_text())
    machine.give(machine.ada)

    def theirs(*arguments):
        command = ["tmux", "-u", "-S", f"{login}/socket", *arguments]
        return subprocess.run(command, capture_output=True, text=True, **machine.as_user(machine.ada)).stdout

    try:
        client = f"exec {machine.root}/venv/bin/python {login}/client.py {session.path} {login}/keys"
        session.live(pid=int(theirs("new-session", "-d", "-P", "-F", "#{pane_pid}", client)))
        machine.give(machine.ada)
        eventually(lambda: "earlier" in theirs("capture-pane", "-p"))
        assert "a turn began" in machine.run("revive", "--yes", "--agent", "ada").stdout
        user, environment = (
            machine.operator,
            ["env", "-i", f"HOME={machine.operator.pw_dir}", "PATH=/usr/bin:/bin", "TERM=xterm", "LANG=C.UTF-8"],
        )
        become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        tmux.sees(
            tmux.open(*become, *environment, machine.program, "attach", "--agent", "ada", then="sleep 30"),
            "an earlier prompt",
        )
    finally:
        theirs("kill-server")
