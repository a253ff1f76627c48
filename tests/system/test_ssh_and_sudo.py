"""What the user's own ssh config, paths and names may be, against the real ssh, sudo and visudo."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from console.doctor.grants import sudoers_rules


def state(machine):
    (agent,) = json.loads(machine.run("status", "--json").stdout)["agents"]
    return agent["verdict"]["cause"] or agent["verdict"]["state"]


def visudo(*rules):
    done = subprocess.run(["visudo", "-csf", "-"], input="\n".join((*rules, "")), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def printed_rules(machine):
    rules = [row.strip() for row in machine.run("doctor").stdout.splitlines() if "NOPASSWD" in row]
    assert len(rules) == 2
    return rules


@pytest.fixture
def ssh_config(machine):
    path = Path(machine.operator.pw_dir, ".ssh/config")
    before = path.read_text()
    yield lambda *lines: path.write_text("\n".join((*lines, before)))
    path.write_text(before)


def test_what_the_ssh_config_sets_up_for_a_person_does_not_touch_a_probe(machine, seats, ssh_config):
    ran, told = Path(machine.operator.pw_dir, "local-command-ran"), Path(machine.wren.pw_dir, "environment")
    probe = ["/bin/sh", "-c", f'env >{told}; exec {machine.program} "$@"', "sh"]
    machine.configure(f'[[agents]]\nhost = "as-wren"\nprobe = {json.dumps(probe)}')
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket(socket.AF_UNIX) as key_agent:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        key_agent.bind(agent_path := f"{machine.root}/key-agent")
        os.chmod(agent_path, 0o666)
        ssh_config(
            *("IgnoreUnknown UseKeychain", "UseKeychain yes", "RemoteCommand tmux attach", "RequestTTY force"),
            *(f"LocalForward {address} {address}", f"RemoteForward {address} {address}", f"DynamicForward {address}"),
            *("ExitOnForwardFailure yes", f"ForwardAgent {agent_path}", "ForwardX11 yes"),
            *("PermitLocalCommand yes", f"LocalCommand touch {ran}"),
            *("SessionType none", "StdinNull yes", "ForkAfterAuthentication yes"),
        )
        assert state(machine) == "sleeping"
    assert not ran.exists()
    assert "SSH_TTY" not in told.read_text()
    assert "SSH_AUTH_SOCK" not in told.read_text()


@pytest.mark.parametrize("route", ["ssh", "sudo", "both"])
def test_a_tilde_in_probe_is_the_agents_home_and_doctor_grants_it(machine, seats, route):
    user = machine.wren if route == "ssh" else machine.ada
    link = Path(user.pw_dir, f"my bin-{route}")
    link.symlink_to(machine.program.parent)
    host = {"ssh": 'host = "as-wren"', "sudo": "", "both": 'host = "as-operator"'}[route]
    as_user = "" if route == "ssh" else f'user = "{user.pw_name}"'
    machine.configure(f'[[agents]]\n{host}\n{as_user}\nprobe = ["~/{link.name}/engram-console"]')
    if as_user:
        machine.allow()
        assert state(machine) == "unreachable"
        machine.allow(printed_rules(machine)[0])
    assert state(machine) == "sleeping"


@pytest.mark.parametrize("folder", ["a b", "a,b:c=d", "a#b", "é(1)!'$%@"])
def test_the_rule_for_an_odd_path_is_valid_and_lets_us_in(machine, seats, folder):
    (machine.root / folder).symlink_to(machine.program.parent)
    in_argument = ["/usr/bin/env", f"X={folder}", str(machine.program)]
    for command in map(json.dumps, (in_argument, [f"{machine.root}/{folder}/engram-console"])):
        machine.allow()
        machine.configure(f'[[agents]]\nuser = "{machine.ada.pw_name}"\nprobe = {command}')
        visudo(*(rules := printed_rules(machine)))
        machine.allow(rules[0])
        assert state(machine) == "sleeping"


@pytest.mark.parametrize("program", ["relative/engram-console", "other-name", "/a\\b/x", "/a*/x", "/opt/"])
def test_a_path_that_sudoers_cannot_name_gives_way_to_the_shared_one(machine, seats, program):
    machine.allow()
    machine.configure(f"[[agents]]\nhost = 'as-operator'\nuser = '{machine.ada.pw_name}'\nprobe = ['{program}']")
    visudo(*(rules := printed_rules(machine)))
    assert "/opt/engram-console/bin/engram-console probe" in rules[0]


@pytest.mark.parametrize(
    "name", ["ADA", "ALL", "Defaults", "sudoedit", "ada@corp.example", "CORP\\ada", "ada lovelace", "box$", "1000", "é"]
)
def test_an_odd_user_name_stands_for_that_user(name):
    rules = sudoers_rules(name, name, ("/bin/engram-console",))
    visudo(*rules)
    parsed = subprocess.run(["cvtsudoers", "-f", "json"], input=f"{rules[0]}\n", capture_output=True, text=True)
    (rule,) = json.loads(parsed.stdout)["User_Specs"]
    assert rule["User_List"] == [{"username": name}]
    assert rule["Cmnd_Specs"][0]["runasusers"] == [{"username": name}]
