"""An agent stays on the list, and stays chosen, whatever happens to its home and to the settings."""

import os
import shutil
from pathlib import Path

import pytest

from tests.builders import PROGRAM, configure, eventually, fleet_of, install, rulings, run

pytestmark = pytest.mark.slow


def becomes(fleet, *wanted):
    eventually(lambda: sorted(rulings(fleet).values()) == sorted(wanted))


def plain_loop(agent):
    return agent.session(in_engram=False).looping(-60, due=840, prompt="/loop tidy").live()


def behind_ssh(home, probe=PROGRAM):
    install("ssh.py", "ssh")
    return f'[[agents]]\nhome = "{home}"\nhost = "build"\nprobe = ["{probe}"]\n'


def test_a_home_that_is_emptied_under_its_loop_is_unknown_until_it_is_ended(ada):
    ada.healthy()
    assert ada.run("status").returncode == 0
    shutil.rmtree(ada.home)
    ada.home.mkdir()
    assert "emptied" in ada.status()["verdict"]["summary"]
    assert ada.run("end", "--yes").returncode == 0
    assert ada.status()["verdict"]["state"] == "off"


def test_a_home_that_only_ever_held_a_marker_is_off_without_it(ada):
    (ada.home / "config.json").unlink()
    ada.marker()
    assert ada.status()["verdict"]["state"] == "sleeping"
    (ada.home / "loop-mode.json").unlink()
    assert ada.status()["verdict"]["state"] == "off"


def test_a_discovered_home_that_goes_is_missed_after_a_restart_until_it_is_ended(agents):
    ada = agents(Path.home().name)
    ada.marker()
    (ada.client / "projects").mkdir(parents=True)
    assert run("status").returncode == 0
    shutil.rmtree(ada.home)
    assert "unknown" in run("status", "--line").stdout
    assert run("end", "--yes").returncode == 0
    assert "no agent found" in run("status").stderr


@pytest.mark.parametrize("lost", ["projects", "sessions", "."])
def test_a_death_is_not_mended_by_losing_the_files_that_showed_it(ada, lost):
    ada.marker(at=-60)
    session = ada.session().looping(-100, due=800).live()
    if lost == "projects":
        session.fired(-50).ended(-40)
    else:
        session.kill()
    assert ada.status()["verdict"]["state"] == "dead"
    shutil.rmtree(ada.client / lost)
    assert ada.status()["verdict"]["state"] == "unknown"
    ada.marker(at=30)
    assert ada.status()["verdict"]["state"] == "sleeping"


def test_a_crash_is_not_hidden_by_an_entry_that_cannot_be_read(ada):
    session = ada.healthy().kill()
    (session.entry.parent / f"{os.getpid()}.json").touch()
    assert ada.status()["verdict"]["state"] == "unknown"


def test_an_emptied_transcript_is_no_death(ada):
    ada.healthy().path.write_text("")
    verdict = ada.status()["verdict"]
    assert verdict["state"] == "sleeping"
    assert verdict["confidence"] == "likely"


def test_a_plain_loop_whose_discovered_folder_goes_is_missed_after_a_restart_until_it_is_ended(agents):
    ada = agents(Path.home().name)
    shutil.rmtree(ada.home)
    plain_loop(ada)
    assert run("status").returncode == 0
    shutil.rmtree(ada.client)
    assert "unknown" in run("status", "--line").stdout
    assert run("end", "--yes").returncode == 0
    assert "no agent found" in run("status").stderr


def test_a_plain_loop_whose_folder_is_empty_at_a_restart_is_unknown(ada):
    ada.client = ada.target = ada.login / "mount-point"
    plain_loop(ada)
    assert ada.status()["verdict"]["state"] == "sleeping"
    shutil.rmtree(ada.client)
    ada.client.mkdir()
    assert ada.status()["verdict"]["state"] == "unknown"


def test_a_client_folder_of_any_name_is_recognised_once_it_has_projects(ada):
    ada.client = ada.target = ada.login / "client-config"
    (ada.client / "sessions").mkdir(parents=True)
    with fleet_of(ada) as fleet:
        session = plain_loop(ada)
        becomes(fleet, "sleeping")
        session.kill()
        (ada.client / "projects").rename(ada.login / "aside")
        becomes(fleet, "unknown/unreadable")
        (ada.login / "aside").rename(ada.client / "projects")
        becomes(fleet, "dead/process-gone")


def test_a_wrong_probe_in_the_settings_forgets_no_loop(ada):
    session = plain_loop(ada)
    configure(behind_ssh(ada.client))
    with fleet_of() as fleet:
        (name,) = rulings(fleet)
        configure(behind_ssh(ada.client, probe="/no/such/program"))
        eventually(lambda: rulings(fleet) == {name: "unknown/unreachable"})
        session.let_go(0).kill().entry.unlink()
        configure(behind_ssh(ada.client))
        eventually(lambda: rulings(fleet) == {name: "dead/process-gone"})


def test_a_name_that_may_be_behind_a_lost_link_is_watched_for(agents):
    (ada := agents("one", name="ada")).healthy()
    (wren := agents("wren")).healthy()
    local = f'[[agents]]\nhome = "{wren.home}"\n'
    configure(local + behind_ssh(ada.home, probe="/no/such/program"))
    with fleet_of(names=("ada", "wren")) as fleet:
        assert rulings(fleet) == {"one": "unknown/unreachable", "wren": "sleeping"}
        assert fleet.notices == ["no agent called ada has been seen"]
        configure(local + behind_ssh(ada.home))
        eventually(lambda: rulings(fleet) == {"ada": "sleeping", "wren": "sleeping"})
        assert fleet.notices == []


def test_status_is_not_well_when_one_of_its_names_is_nobodys(ada):
    ada.healthy()
    done = ada.run("status", "--agent", "ada", "--agent", "wren")
    assert done.returncode == 3
    assert "no agent called wren" in done.stderr


def test_a_chosen_plain_loop_is_followed_into_the_home_that_claims_it(ada):
    session = ada.session().looping(-60, due=840, prompt="/loop tidy").live()
    configure(f'[[agents]]\nhome = "{ada.home}"\n[[agents]]\nhome = "{ada.client}"')
    with fleet_of(follow=False) as fleet:
        (name,) = rulings(fleet).keys() - {"ada"}
    with fleet_of(names=(name,)) as fleet:
        assert rulings(fleet) == {name: "sleeping"}
        ada.marker()
        session.looping(-10, due=890).kill()
        eventually(lambda: rulings(fleet) == {"ada": "dead/process-gone"})


@pytest.mark.parametrize("name", ["ada", "lovelace"])
def test_a_chosen_agent_gets_its_new_settings(ada, name):
    configure(f'[[agents]]\nname = "ada"\nhome = "{ada.home}"')
    with fleet_of(names=("ada",)) as fleet:
        becomes(fleet, "off")
        configure(f'[[agents]]\nname = "{name}"\nhome = "{ada.home}"\nmax_wakes = 7')
        eventually(lambda: [fleet.settings_of(each).max_wakes for each in fleet.statuses()] == [7])


def test_a_chosen_agent_that_moves_leaves_nothing_behind(ada):
    ada.healthy()
    configure(f'[[agents]]\nname = "ada"\nhome = "{ada.home}"')
    with fleet_of(names=("ada",)) as fleet:
        becomes(fleet, "sleeping")
        moved = ada.home.rename(ada.login / "moved")
        configure(f'[[agents]]\nname = "ada"\nhome = "{moved}"')
        eventually(lambda: [each.seen.home for each in fleet.statuses()] == [str(moved)])
        assert rulings(fleet) == {"ada": "sleeping"}


@pytest.mark.parametrize("content", ["", "not a record\n"])
def test_a_plain_loop_whose_transcript_is_spoiled_has_not_ended(ada, content):
    session = plain_loop(ada)
    ada.target = ada.client
    assert ada.status()["verdict"]["state"] == "sleeping"
    session.path.write_text(content)
    assert ada.status()["verdict"]["state"] == "unknown"
    session.kill().entry.unlink()
    assert ada.status()["verdict"]["state"] == "unknown"
