"""Probes, through a stand-in for ssh. `make test-system` does the same through the real ssh and sudo."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from console.fleet.operating.operator import Operator
from console.model.action import ReadRecord, Result
from console.model.settings import AgentSettings
from console.probe import protocol
from console.probe.route import command_for
from tests.builders import PROGRAM, configure, eventually, fleet_of, install, rulings, run, state_of

pytestmark = pytest.mark.slow


def far(*agents, host="build", near=()):
    install("ssh.py", "ssh")
    entries = [
        f'[[agents]]\nhome = {json.dumps(str(each.home))}\nhost = "{host}"\nprobe = ["{PROGRAM}"]' for each in agents
    ]
    configure("\n".join([*entries, *(f'[[agents]]\nhome = "{each.home}"' for each in near)]))


def connections():
    return [int(pid) for pid in (Path.home() / "connections").read_text().split()]


def test_one_connection_serves_a_users_homes_and_sends_their_changes(ada, agents):
    odd = agents("it's $(touch ran); x", name="wren")
    session, _ = ada.healthy(), odd.healthy()
    far(ada, odd)
    with fleet_of() as fleet:
        assert rulings(fleet) == {"ada": "sleeping", "wren": "sleeping"}
        session.kill()
        eventually(lambda: rulings(fleet)["ada"] == "dead/process-gone")
    assert len(connections()) == 1


def test_actions_and_triage_work_through_it(ada):
    ada.forgetful()
    far(ada)
    before = (ada.home / "loop-mode.json").read_bytes()
    assert json.loads(run("triage", "--json").stdout)["evidence"][0]["line"] == 9
    assert run("mode", "user").returncode == 0
    assert ada.read("presence-mode.json")["mode"] == "user"
    assert json.loads(run("steward", "once", "--debt", "-", "--json", stdin='{"open_work": 900}').stdout)["applied"]
    assert run("end", "--yes").returncode == 0
    assert not (ada.home / "loop-mode.json").exists()
    assert run("end", "--undo").returncode == 0
    assert (ada.home / "loop-mode.json").read_bytes() == before


def test_a_lost_connection_is_unreachable_until_it_comes_back(ada):
    ada.healthy()
    far(ada)
    with fleet_of() as fleet:
        os.kill(connections()[0], signal.SIGKILL)
        eventually(lambda: rulings(fleet) == {"ada": "unknown/unreachable"})
        eventually(lambda: rulings(fleet) == {"ada": "sleeping"})


@pytest.mark.parametrize(
    ("host", "why"),
    [
        ("down", "Connection refused"),
        ("newer", "newer protocol"),
        ("garbled", "garbled"),
        ("flood", "over 16 MB"),
        ("silent", "silent"),
    ],
)
def test_a_bad_probe_makes_its_own_agents_unknown_with_the_reason(ada, agents, monkeypatch, host, why):
    monkeypatch.setattr(protocol, "SILENCE", 2 if host == "silent" else 30)
    (wren := agents("wren")).healthy()
    far(ada, host=host, near=[wren])
    with fleet_of() as fleet:
        assert rulings(fleet) == {"ada": "unknown/unreachable", "wren": "sleeping"}
        assert why in fleet.statuses()[0].verdict.summary


def test_a_remote_clock_that_differs_is_allowed_for(agents):
    ada = agents("ada")
    ours, ada.now = ada.now, ada.now + 3600
    ada.healthy()
    far(ada, host="skewed")
    (agent,) = json.loads(run("status", "--json").stdout)["agents"]
    assert agent["verdict"]["state"] == "sleeping"
    assert [each["code"] for each in agent["findings"]] == ["clock-skew"]
    assert agent["wake"]["due"][:19] in [ada.iso(ours - ada.now + 840 + error)[:19] for error in range(-3, 4)]


def test_an_action_whose_reply_is_lost_is_unknown_and_is_not_repeated(ada):
    ada.healthy()
    far(ada, host="lossy")
    with fleet_of() as fleet:
        assert Operator(fleet).end(fleet.statuses()[0]).result is Result.UNKNOWN
        assert Operator(fleet).fleet.journal.saved_markers(fleet.statuses()[0].key)
        ada.marker(activated=ada.iso(0))
        eventually(
            lambda: state_of(fleet.statuses()[0]) == "sleeping" and fleet.statuses()[0].seen.marker.activated == ada.now
        )


def test_a_probe_is_no_way_to_read_other_files(ada):
    ada.healthy()
    far(ada)
    with fleet_of(follow=False) as fleet:
        outcome = Operator(fleet).perform(fleet.statuses()[0], ReadRecord(str(ada.write("forum-token", "secret")), 0))
    assert not outcome.done
    assert "secret" not in outcome.message


def test_an_exchange_by_hand_and_a_read_only_probes_own_refusal(ada, spawn):
    ada.healthy()
    probe = spawn(PROGRAM, "probe", "--read-only", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(message, kind):
        print(json.dumps(message), file=probe.stdin, flush=True)
        return next(reply for reply in map(json.loads, probe.stdout) if reply["type"] == kind)

    assert json.loads(probe.stdout.readline()).items() >= {"type": "hello", "protocol": 2, "read_only": True}.items()
    (seen,) = answer({"type": "watch", "protocol": 2, "homes": [{"home": str(ada.home)}]}, "seen")["agents"]
    assert seen["name"] == "ada"
    assert seen["kind"] == "engram"
    for request, why in (({"action": "mode", "mode": "user"}, "read-only"), ({"action": "fly"}, "does not know")):
        outcome = answer({"type": "do", "id": 1, "home": str(ada.home), "request": request}, "outcome")["outcome"]
        assert outcome["result"] == "refused"
        assert why in outcome["message"]
    probe.stdin.close()
    assert probe.wait(30) == 0
    assert not (ada.home / "presence-mode.json").exists()


def test_an_agent_that_cannot_be_understood_costs_no_other(ada):
    ada.healthy()
    message = json.loads(protocol.encode(protocol.Seen("home", (ada.judged().seen,))))
    message["agents"].append(message["agents"][0] | {"name": "wren", "member": "w", "clients": 7})
    whole, garbled = protocol.decode(json.dumps(message).encode()).agents
    assert whole.blind is None
    assert garbled.name == "wren"
    assert "garbled" in garbled.blind.why


def test_the_report_is_as_it_is_locally(ada):
    ada.forgetful().looping(-60, due=840).live()
    (local,) = json.loads(ada.run("report", "--json").stdout)["agents"]
    far(ada)
    (remote,) = json.loads(run("report", "--json").stdout)["agents"]
    assert remote["deaths"] == local["deaths"] != []
    assert remote["tokens"] == local["tokens"]


def test_recent_turns_come_through_it(ada):
    ada.healthy()
    far(ada)
    with fleet_of() as fleet:
        outcome = Operator(fleet).recent_turns(fleet.statuses()[0], 10, 80)
    assert outcome.turns[-1].steps[0].tool == "ScheduleWakeup"


def test_ssh_and_sudo_combine_with_every_word_quoted():
    command = command_for(AgentSettings(host="build-2", user="agent-ada", probe=("/opt/my tools/ec;x",)), "probe")
    assert command[-3:] == ("--", "build-2", "sudo -n -H -u agent-ada -- '/opt/my tools/ec;x' probe")
