"""Either end of a probe may be the older one."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from console.fleet.operator import Operator
from console.model.action import Result
from console.model.session import Origin
from console.probe import protocol
from tests.builders import PROGRAM, STANDINS, configure, eventually, fleet_of, install, rulings, run
from tests.probe.wire import wire_names

DATA = Path(__file__).parents[1] / "data"
RELEASE = "9ce814f"
EXCHANGE = [json.loads(line) for line in (DATA / "protocol-1.jsonl").read_text().splitlines()]
RELEASED_NAMES = json.loads((DATA / "protocol-1-names.json").read_text())


def names_now():
    from_probe = (protocol.Hello, protocol.Heartbeat, protocol.Seen, protocol.Working, protocol.Done)
    return wire_names(*from_probe, protocol.Watch, protocol.Do)


def recorded(kind):
    return json.loads(json.dumps(next(each["message"] for each in EXCHANGE if each["message"]["type"] == kind)))


def decoded(message):
    return protocol.decode(json.dumps(message).encode())


def test_no_released_name_is_renamed_and_no_released_enum_has_a_new_value():
    """A released console cannot decode a new value. Send one only where `Watch.tolerant` is set, or add a field."""
    now = names_now()
    assert {path: now.get(path) for path in RELEASED_NAMES} == RELEASED_NAMES


def test_a_field_that_a_release_does_not_send_has_a_default():
    added = {path: need for path, need in names_now().items() if path not in RELEASED_NAMES}
    assert [path for path, need in added.items() if need == "required" and _parent_is_released(path)] == []


def _parent_is_released(path):
    return path.rpartition(".")[0] in RELEASED_NAMES


@pytest.mark.parametrize("number", range(len(EXCHANGE)))
def test_each_message_of_a_recorded_exchange_is_read_whole(number):
    sender, message = EXCHANGE[number]["from"], EXCHANGE[number]["message"]
    read = decoded(message) if sender == "probe" else msgspec.convert(message, protocol.Watch | protocol.Do)
    assert json.loads(protocol.encode(read)) == message


def test_an_unknown_value_costs_only_the_fact_that_it_is_in():
    message = recorded("seen")
    message["agents"][0]["session"]["turn"]["origin"] = "telepathy"
    (seen,) = decoded(message).agents
    assert seen.session.turn.origin is Origin.UNKNOWN
    assert seen.session.wake == decoded(recorded("seen")).agents[0].session.wake
    assert "telepathy" in seen.problems[0].why


@pytest.mark.parametrize("change", [{"kind": "gemini"}, {"clients": 7}])
def test_an_agent_that_cannot_be_understood_costs_no_other(change):
    message = recorded("seen")
    message["agents"].append(message["agents"][0] | {"name": "wren", "member": "w"} | change)
    ada, wren = decoded(message).agents
    assert ada.blind is None
    assert wren.name == "wren"
    assert wren.blind


def test_an_unknown_result_is_never_taken_for_done():
    message = recorded("outcome")
    message["outcome"]["result"] = "half-done"
    assert decoded(message).outcome.result is Result.UNKNOWN


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The command that runs the released commit."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "console", "widgets"], cwd=DATA.parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip("needs the git history")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    assert (folder / "console/fleet/watched.py").exists()
    return [sys.executable, str(STANDINS / "released.py"), str(folder)]


def reach(agent, program):
    install("ssh.py", "ssh")
    configure(f'[[agents]]\nhome = "{agent.target}"\nhost = "build"\nprobe = {json.dumps(program)}')


def test_this_console_watches_and_acts_through_a_released_probe(ada, released):
    session = ada.healthy()
    reach(ada, released)
    with fleet_of() as fleet:
        assert rulings(fleet) == {"ada": "sleeping"}
        session.kill()
        eventually(lambda: rulings(fleet) == {"ada": "dead/process-gone"})
    assert json.loads(run("triage", "--json").stdout)["timeline"]
    assert run("end", "--yes").returncode == 0
    assert not (ada.home / "loop-mode.json").exists()


def test_a_released_console_watches_and_acts_through_this_probe(ada, released):
    def old(*arguments):
        return subprocess.run([*released, *arguments], capture_output=True, text=True, timeout=60)

    ada.forgetful()
    reach(ada, [PROGRAM])
    assert json.loads(old("status", "--json").stdout)["agents"][0]["verdict"]["cause"] == "no-rearm"
    assert json.loads(old("triage", "--json").stdout)["timeline"]
    assert old("end", "--yes").returncode == 0
    assert not (ada.home / "loop-mode.json").exists()


def test_a_released_probe_refuses_the_newer_actions_and_says_why(ada, released):
    ada.forgetful()
    reach(ada, released)
    for command in (["peek"], ["say", "hello", "--yes"], ["interrupt", "--yes"], ["answer", "1", "--showing", "x"]):
        done = run(*command)
        assert done.returncode == 1
        assert "upgrade engram-console there" in done.stderr


def test_the_report_through_a_released_probe_says_what_it_lacks(ada, released):
    ada.forgetful()
    reach(ada, released)
    (night,) = json.loads(run("report", "--json").stdout)["agents"]
    assert not night["complete"]
    assert night["wakes"] is None
    assert [death["cause"] for death in night["deaths"]] == ["no-rearm"]
    assert "upgrade engram-console there" in night["caveats"][0]


def test_the_report_through_this_probe_is_as_it_is_locally(ada):
    ada.forgetful().looping(-60, due=840).live()
    (local,) = json.loads(ada.run("report", "--json").stdout)["agents"]
    reach(ada, [PROGRAM])
    (remote,) = json.loads(run("report", "--json").stdout)["agents"]
    assert remote["deaths"] == local["deaths"] != []
    assert remote["tokens"] == local["tokens"]


def test_a_released_console_never_resumes_a_client_through_this_probe(ada, released):
    session = ada.healthy().kill()
    reach(ada, [PROGRAM])
    done = subprocess.run([*released, "revive", "--yes"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert f"claude --resume {session.id}" in done.stdout


def test_recent_turns_come_through_this_probe_and_a_released_one_says_why_not(ada, released):
    def turns_through(program):
        reach(ada, program)
        with fleet_of() as fleet:
            return Operator(fleet).recent_turns(fleet.reports()[0], 10, 80)

    ada.healthy()
    assert turns_through([PROGRAM]).turns[-1].steps[0].tool == "ScheduleWakeup"
    assert "upgrade engram-console there" in turns_through(released).message


def test_a_released_console_sees_its_old_names_and_takes_no_session_for_an_agent(ada, released):
    ada.target = ada.client
    ada.session(in_engram=False, name="5e55").looping(-60, 1200, "/loop go").live(name="bot", nameSource="user")
    ada.session(in_engram=False, name="c4a7").typed(-60, "Hi.").live("waiting", waitingFor="permission prompt")
    reach(ada, [PROGRAM])
    old = subprocess.run([*released, "status", "--json"], capture_output=True, text=True, timeout=60)
    assert [agent["name"] for agent in json.loads(old.stdout)["agents"]] == ["work-5e55"]
    assert [each["name"] for each in json.loads(run("status", "--json").stdout)["sessions"]] == ["work-c4a7@build"]
