"""The strip, "second time today" and the report all read one past."""

import json

import pytest

from console.views import strip
from console.views.tones import plain
from tests.builders import fleet_of

LOOP = "/loop watch the build"
HOUR = 3600


def last_hour(agent):
    with fleet_of(agent, follow=False) as fleet:
        fleet.pasts.refresh(fleet.statuses())
        return plain(strip.around_now(fleet.statuses()[0], agent.now))[: strip.PAST]


def deaths(agent):
    (only,) = json.loads(agent.run("report", "--json", "--since", "30h").stdout)["agents"]
    return [(each["cause"], round(each["seconds"] / HOUR, 1)) for each in only["deaths"]]


@pytest.fixture
def woken(ada):
    """A plain loop whose wake opened a turn 50 minutes ago."""
    ada.target = ada.client
    return ada.session(in_engram=False).typed(-3400, LOOP).arm(-3399, -3000, LOOP).ended(-3399).fired(-3000, LOOP)


def test_the_strip_keeps_a_death_that_was_mended(ada):
    ada.forgetful(at=-2400).looping(-900, due=300)
    assert "✖···" in last_hour(ada)


def test_a_wait_on_a_monitor_is_no_death(ada, woken):
    woken.monitor(-2999, "m1", "bell", "./bell").ended(-2995).notified(-1500, "m1", event="ding").noticed(-1500)
    woken.arm(-1499, 900, LOOP).ended(-1499).live()
    assert "✖" not in last_hour(ada)
    assert deaths(ada) == []


def test_a_crash_is_a_death(ada, woken):
    woken.call(-2999, "Bash", {"command": "make"}).looping(-700, 900, LOOP).live(began=-710)
    assert "✖···" in last_hour(ada)
    assert deaths(ada) == [("process-gone", 0.6)]


def test_a_dev_server_hides_no_death(ada):
    ada.target = ada.client
    session = ada.session(began=-22000, in_engram=False).typed(-21000, LOOP)
    session.call(-21000, "Bash", {"command": "make serve"}, {"backgroundTaskId": "b1"}).arm(-20999, -20000, LOOP)
    session.ended(-20999).fired(-20000, LOOP).ended(-19995).looping(-100, 900, LOOP).live("shell")
    assert deaths(ada) == [("no-rearm", 5.3)]


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("grep -r 'engram-console loop end' docs", [("no-rearm", 5.5)]),
        ("cd /work && engram-console loop end", []),
        ("rm -f ~/.engram/loop-mode.json", []),
    ],
)
def test_only_a_command_that_removes_the_marker_is_an_end(ada, command, found):
    ada.marker(at=-30000)
    session = ada.session(began=-22000).looping(-20900, -20000).fired(-20000)
    session.call(-19999, "Bash", {"command": command}, {}).ended(-19995).looping(-100, 900).live()
    assert deaths(ada) == found


def test_a_loop_whose_marker_went_at_an_unknown_time_did_not_die(ada):
    ada.marker(at=-30000)
    session = ada.session(began=-22000).looping(-20900, -20000).live()
    with fleet_of(ada, follow=False, now=lambda: ada.now - 20500):
        pass
    session.fired(-20000).ended(-19995, "No marker, so I stop.").live()
    (ada.home / "loop-mode.json").unlink()
    assert deaths(ada) == []


def test_a_new_marker_shows_that_the_last_loop_had_been_ended(ada):
    ada.marker(activated=ada.iso(-110))
    ada.session(began=-22000).looping(-20900, -20000).fired(-20000).ended(-19995).looping(-100, 900).live()
    assert deaths(ada) == []


def test_an_end_that_was_seen_is_no_death_though_the_same_marker_came_back(ada):
    ada.marker(at=-30000)
    session = ada.session(began=-22000).looping(-20900, -20000).live()
    with fleet_of(ada, follow=False, now=lambda: ada.now - 20500) as fleet:
        (ada.home / "loop-mode.json").unlink()
        fleet.step()
    session.fired(-20000).ended(-19995).looping(-100, 900).live()
    ada.marker(at=-30000)
    assert deaths(ada) == []
