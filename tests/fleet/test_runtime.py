"""The fleet does not go quiet, lose an agent or call a false death, whatever happens to us."""

import json
import os
import shutil
import signal
import sqlite3
import time
from pathlib import Path

import pytest

from console.config.settings import settings_path, state_folder
from console.fleet.operating.operator import Operator
from console.model.action import PlanRevive
from tests.builders import PROGRAM, Aspirations, configure, eventually, fleet_of, install, linux_only, rulings, run

pytestmark = pytest.mark.slow


def becomes(fleet, **wanted):
    eventually(lambda: rulings(fleet) == wanted)


def listed(*agents, more=""):
    configure(more + "".join(f'\n[[agents]]\nhome = "{agent.target}"' for agent in agents))


def through_ssh(home, host="build"):
    install("ssh.py", "ssh")
    configure(f'[[agents]]\nhome = "{home}"\nhost = "{host}"\nprobe = ["{PROGRAM}"]')


def journalled(state):
    with sqlite3.connect(f"{state_folder()}/journal.db") as db:
        return db.execute("SELECT cause FROM events WHERE state = ?", (state,)).fetchall()


def test_a_locked_journal_holds_up_no_death_loses_none_and_refuses_a_mute(ada):
    session = ada.healthy()
    with fleet_of(ada) as fleet:
        fleet.catch_up()
        other = sqlite3.connect(f"{state_folder()}/journal.db", isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        session.kill()
        becomes(fleet, ada="dead/process-gone")
        muted = Operator(fleet).mute(fleet.statuses()[0], 600)
        assert not muted.done
        assert "locked" in muted.message
        assert fleet.statuses()[0].memory.muted_until == 0
        other.close()
        eventually(lambda: journalled("dead") == [("process-gone",)])


def test_a_journal_that_could_not_be_opened_is_taken_up_when_it_can(ada, monkeypatch):
    monkeypatch.setattr("console.journal.database.REOPEN_EVERY", 0)
    ada.healthy()
    os.makedirs(path := f"{state_folder()}/journal.db")
    with fleet_of(ada) as fleet:
        assert not fleet.journal.durable
        os.rmdir(path)
        eventually(lambda: any(memory.declared for memory in fleet.journal.memories().values()) and not fleet.notices)
        assert fleet.journal.durable


@pytest.mark.parametrize("remote", [False, True])
def test_after_a_pause_of_its_own_a_watcher_looks_before_it_judges(ada, spawn, tmp_path, remote):
    ada.marker()
    session = ada.session().looping(-60, due=3600).live()
    through_ssh(ada.home) if remote else listed(ada)
    path = Path(settings_path())
    path.write_text('limits = { grace = "0s" }\n' + path.read_text())
    watcher = spawn(PROGRAM, "watch", "--hold", "0", stdout=(log := tmp_path / "log").open("w"))
    eventually(lambda: "watching" in log.read_text() and journalled("sleeping"))
    due = time.time() - ada.now + 12
    session.typed(due - 12, "Sooner.").arm(due - 12, due).ended(due - 12)
    time.sleep(1)
    watcher.send_signal(signal.SIGSTOP)
    session.fired(due - 10).arm(due - 10, 3600).ended(due - 10)
    eventually(lambda: time.time() > ada.now + due + 1)
    watcher.send_signal(signal.SIGCONT)
    time.sleep(1)
    session.kill()
    eventually(lambda: journalled("dead"))
    assert ("wake-missed",) not in journalled("dead")


@linux_only
@pytest.mark.parametrize("remote", [False, True])
def test_a_folder_name_that_is_not_utf_8_is_an_agent_like_any_other(ada, remote):
    Aspirations(ada).active(-10, -10)
    ada.write(ada.target / "agents" / os.fsdecode(b"ren\xe9") / "session/agent-state", "IDLE\n")
    through_ssh(ada.target) if remote else listed(ada)
    with fleet_of() as fleet:
        assert sorted(rulings(fleet).values()) == ["off", "working"]
        eventually(lambda: journalled("off"))
        assert fleet.notices == []


def test_a_plain_loop_that_exits_while_the_link_is_down_is_still_called_dead(ada):
    ada.session(in_engram=False)
    through_ssh(ada.client)
    with fleet_of() as fleet:
        session = ada.session(in_engram=False).looping(-60, due=840, prompt="/loop tidy").live()
        eventually(lambda: list(rulings(fleet).values()) == ["sleeping"])
        probe = int((Path.home() / "connections").read_text())
        os.kill(probe, signal.SIGSTOP)
        session.kill().entry.unlink()
        os.kill(probe, signal.SIGKILL)
        eventually(lambda: list(rulings(fleet).values()) == ["dead/process-gone"])


def test_an_agent_whose_folder_vanishes_is_unknown_until_it_is_dismissed(ada):
    aspirations = Aspirations(ada).active(-10, -10)
    ada.write(ada.target / "agents/beta/session/agent-state", "IDLE\n")
    with fleet_of(ada) as fleet:
        becomes(fleet, alpha="working", beta="off")
        fleet.catch_up()
        shutil.rmtree(aspirations.folder.parent)
        becomes(fleet, alpha="unknown/unreadable", beta="off")
        assert ada.run("status").returncode == 3
        assert ada.run("end", "--yes", "--agent", "alpha").returncode == 0
        becomes(fleet, beta="off")


def test_an_agent_that_was_chosen_by_name_is_followed_under_a_new_one(ada):
    ada.healthy()
    with fleet_of(ada, names=("ada",)) as fleet:
        becomes(fleet, ada="sleeping")
        ada.write("config.json", {"agent_name": "lovelace"})
        becomes(fleet, lovelace="sleeping")


def test_a_home_with_no_loop_does_not_hide_its_sessions_plain_loop(ada):
    session = ada.session().looping(-60, due=840, prompt="/loop tidy").live()
    configure(f'[[agents]]\nhome = "{ada.home}"\n[[agents]]\nhome = "{ada.client}"')
    with fleet_of() as fleet:
        session.fired(-5, "/loop tidy").ended(-4)
        eventually(lambda: "dead/no-rearm" in rulings(fleet).values())
        assert list(rulings(fleet).values()).count("dead/no-rearm") == 1


def test_changed_settings_and_new_agents_are_taken_up_and_broken_ones_are_not(ada, agents):
    ada.marker()
    ada.session().looping(-960, due=-60).live()
    (wren := agents("wren")).healthy()
    listed(ada)
    with fleet_of() as fleet:
        becomes(fleet, ada="late/wake-overdue")
        listed(ada, wren, more='limits = { grace = "10s" }')
        becomes(fleet, ada="dead/wake-missed", wren="sleeping")
        configure("[[agents")
        eventually(lambda: any("earlier settings stay in force" in notice for notice in fleet.notices))
        assert rulings(fleet) == {"ada": "dead/wake-missed", "wren": "sleeping"}
        listed(wren)
        becomes(fleet, wren="sleeping")


@pytest.mark.parametrize("remote", [False, True])
def test_an_action_is_judged_with_the_consoles_own_limits_and_budgets(ada, remote):
    def refusal(limits="", budget=""):
        through_ssh(ada.home) if remote else listed(ada)
        configure(f"{limits}\n{Path(settings_path()).read_text()}\n{budget}")
        with fleet_of(follow=False) as fleet:
            return Operator(fleet).ask(fleet.statuses()[0], PlanRevive()).message

    ada.marker()
    session = ada.session().looping(-6000, due=-5400).cycle(-5400).fired(-4500)
    session.call(-4500, "Agent", {"description": "audit"}, {"status": "async_launched", "agentId": "a1"})
    session.ended(-4499).live("busy")
    assert "needs no reviving" not in refusal()  # by the default limit, its subagent has been quiet for too long
    assert "it is on-call" in refusal(limits='limits = { quiet_turn = "2h" }')
    assert "it is runaway" in refusal(limits='limits = { quiet_turn = "2h" }', budget="max_wakes = 1")


def test_triage_tells_a_remote_death_by_our_clock(agents):
    ada = agents("ada")
    ours, ada.now = ada.now, ada.now + 3600
    ada.forgetful(at=-720)
    through_ssh(ada.home, host="skewed")
    told = json.loads(run("triage", "--json").stdout)
    about_then = [ada.iso(ours - ada.now - 720 + error)[:19] for error in range(-3, 4)]
    assert told["verdict"]["since"][:19] in about_then
    assert max(event["at"] for event in told["timeline"])[:19] in about_then
