"""Which agents are watched, and whose settings each one gets."""

import json
import os
import shutil
from pathlib import Path

import pytest

from console.config.discovery import Roster
from console.model.settings import USUAL_HOME, AgentSettings
from tests.builders import configure, eventually, fleet_of, rulings, run


@pytest.fixture
def here(ada, monkeypatch):
    """The operator's own login, with a marker loop called ada and a plain loop called billing."""
    ada.healthy()
    plain = ada.session(in_engram=False).looping(-960, due=-60, prompt="/loop Bill.").cycle(-60, prompt="/loop Bill.")
    plain.live(name="billing", nameSource="user")
    monkeypatch.setenv("HOME", str(ada.login))
    return ada


def watched(*agents):
    with fleet_of(*agents, follow=False) as fleet:
        return sorted(rulings(fleet))


def tries(fleet):
    return {status.name: fleet.settings_of(status).auto_revive for status in fleet.statuses()}


def test_entries_and_the_environment_add_to_discovery_and_only_home_or_the_setting_narrows_it(
    here, agents, monkeypatch
):
    named, listed, given = map(agents, ("named", "listed", "given"))
    assert watched() == ["ada", "billing"]
    monkeypatch.setenv("ENGRAM_HOME", str(named.home))
    entry = f'[[agents]]\nhome = "{listed.home}"'
    configure(entry)
    assert watched() == ["ada", "billing", "listed", "named"]
    assert watched(given) == ["given"]
    configure(f"discover = false\n{entry}")
    assert watched() == ["listed"]
    configure("discover = false")
    assert watched() == ["named"]


def test_a_home_that_is_both_listed_and_discovered_is_watched_once_under_its_entry(here):
    configure('[[agents]]\nname = "wren"\nhome = "~/.engram"')
    assert watched() == ["billing", "wren"]


@pytest.mark.parametrize(("folder", "homes"), [(".engram", 1), (".claude", 2)])
def test_an_entry_stands_for_a_group_member_only_if_it_names_that_users_engram_home(folder, homes):
    entry = AgentSettings(user="agent-ada", home=f"/home/agent-ada/{folder}")
    member = AgentSettings(user="agent-ada", home=USUAL_HOME)
    assert len(Roster([entry], []).with_more([member]).agents) == homes


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("auto_revive = 3", {"ada": 3, "billing": 3}),
        ('[[agents]]\nname = "Billing"\nauto_revive = 2', {"ada": None, "billing": 2}),
        ('auto_revive = 3\n[[agents]]\nname = "ada"\nauto_revive = 0', {"ada": 0, "billing": 3}),
        ('auto_revive = 3\n[[agents]]\nhome = "~/.claude"\nauto_revive = 1', {"ada": 3, "billing": 1}),
        (
            '[[agents]]\nname = "billing"\nmax_wakes = 50\n[[agents]]\nhome = "~/.claude"\nauto_revive = 1',
            {"ada": None, "billing": 1},
        ),
    ],
)
def test_the_narrowest_setting_wins(here, settings, expected):
    configure(settings)
    with fleet_of(follow=False) as fleet:
        assert tries(fleet) == expected
        assert fleet.notices == []


def test_a_budget_by_name_or_for_all_is_counted(ada, monkeypatch):
    ada.marker()
    ada.session().looping(-1860, due=-960).cycle(-960).cycle(-60).live()
    monkeypatch.setenv("HOME", str(ada.login))
    for settings in ("max_wakes = 1", '[[agents]]\nname = "ada"\nmax_wakes = 1'):
        configure(settings)
        with fleet_of(follow=False) as fleet:
            assert rulings(fleet) == {"ada": "runaway/over-budget"}


def test_an_entry_that_matches_nothing_is_said_so_and_takes_no_loop_away(here):
    configure('[[agents]]\nname = "biling"\nauto_revive = 3')
    done = run("status", "--line")
    assert "2 well" in done.stdout
    assert "an entry for biling, but no agent has that name" in done.stderr
    assert here.run("status").stderr == ""
    assert run("agents", "remove", "biling").returncode == 0
    assert run("status").stderr == ""


def test_a_running_watcher_takes_up_a_setting_for_all_and_the_end_of_discovery(here, monkeypatch):
    monkeypatch.setattr("console.fleet.fleet.SETTINGS_EVERY", 0.05)
    with fleet_of() as fleet:
        configure("auto_revive = 3")
        eventually(lambda: tries(fleet) == {"ada": 3, "billing": 3})
        configure('discover = false\n[[agents]]\nhome = "~/.engram"')
        eventually(lambda: tries(fleet) == {"ada": None})


@pytest.mark.skipif(os.geteuid() != 0, reason="anyone else would ask sudo")
def test_a_user_with_no_folder_is_never_given_the_operators_home(here):
    configure('discover = false\n[[agents]]\nuser = "nobody-1"\n[[agents]]\nuser = "nobody-2"')
    agents = json.loads(run("status", "--json").stdout)["agents"]
    states = {agent["name"]: agent["verdict"]["state"] for agent in agents}
    assert states == {"nobody-1": "unknown", "nobody-2": "unknown"}


def test_a_second_accounts_folder_is_found_by_its_running_client_and_a_backup_of_it_is_not(agents, spawn):
    ada = agents(Path.home().name)
    shutil.rmtree(ada.home)
    ada.client = ada.login / ".claude-work"
    client = spawn(env=os.environ | {"CLAUDE_CONFIG_DIR": str(ada.client)})
    ada.session(in_engram=False).looping(-60, 840, "/loop watch the build").live(pid=client.pid)
    shutil.copytree(ada.client, ada.login / ".claude-work.bak")
    found = json.loads(run("status", "--json").stdout)["agents"]
    assert [agent["home"] for agent in found] == [str(ada.client)]
