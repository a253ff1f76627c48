"""What an agent is doing, what it is called, and the sessions beside it."""

import json

import pytest

from console.views.doing import doing
from console.views.tones import plain
from tests.builders import eventually, fleet_of
from tests.screen.conftest import NOW

LOOP = "/loop watch the build"


@pytest.fixture
def ada(agents):
    return agents("ada", now=NOW)


@pytest.fixture
def login(agents):
    """A Claude Code directory with no ENGRAM home."""
    agent = agents("login")
    agent.target = agent.client
    return agent


def loop_in(login, session, **entry):
    return login.session(in_engram=False, name=session).looping(-60, 1200, LOOP).live(**entry)


def doing_of(agent, after=0):
    now = agent.now + after
    with fleet_of(agent, now=lambda: now, follow=False) as fleet:
        fleet.pasts.refresh(fleet.statuses())
        return plain(doing(fleet.statuses()[0], now))


def names_in(*agents, **options):
    with fleet_of(*agents, follow=False, **options) as fleet:
        return [status.name for status in fleet.statuses()]


def test_a_working_agent_shows_its_open_call_with_credentials_masked(ada):
    ada.healthy().fired(-40).call(-30, "Bash", {"command": "curl -H 'Bearer abcdefgh12345678' x"}).live("busy")
    assert doing_of(ada) == "Bash curl -H 'Bearer [masked]' x"
    assert "abcdefgh" not in repr(ada.judged().seen)
    assert "It is running Bash curl" in ada.judged().verdict.summary


def test_a_retry_shows_until_the_reply_comes(ada):
    session = ada.healthy().fired(-40).requested(-40).live("busy")
    assert doing_of(ada) == "waiting on the model"
    session.requested(-39, again=True).requested(-37, again=True)
    assert doing_of(ada) == "the API failed; retry 2"
    session.add(-35, "system", subtype="api_error", retryAttempt=3, maxRetries=10)
    assert doing_of(ada) == "the API failed; retry 3 of 10"
    session.says(-30, "Back again.")
    assert doing_of(ada) == "“Back again.”"


def test_last_words_outlast_a_turn_that_said_nothing(ada):
    session = ada.healthy().typed(-50, "Well?").ended(-49, "All green.").fired(-40).arm(-39, 800)
    session.add(-38, "system", subtype="turn_duration").live()
    assert doing_of(ada) == "“All green.”"


def test_a_second_death_is_counted_once_however_many_notices_came_in_the_first(ada):
    ada.marker()
    session = ada.session().looping(-6000, due=-5000).fired(-5000).ended(-4990).noticed(-4500).ended(-4490).live()
    assert doing_of(ada) == "forgot to re-arm"
    session.looping(-3000, due=-2000).fired(-2000).ended(-1990).live()
    assert doing_of(ada) == "forgot to re-arm; second time today"


def test_a_trouble_that_comes_back_is_counted_across_runs_and_not_across_days(ada):
    ada.marker()
    session = ada.session().looping(-900, due=-500).fired(-500)
    session.failed(-499, "authentication_failed", "Invalid API key").live()
    assert doing_of(ada) == "its login is refused"
    assert doing_of(ada) == "its login is refused"
    session.looping(-35, due=-20).fired(-20).failed(-19, "authentication_failed", "Invalid API key").live()
    assert doing_of(ada) == "its login is refused; second time today"
    assert doing_of(ada, after=86_400) == "its login is refused"


def test_a_name_is_kept_through_clear_and_after_the_client_has_gone(login):
    session = loop_in(login, "5e55", name="billing-bot", nameSource="user").named(-50, "billing-bot")
    with fleet_of(login) as fleet:
        assert fleet.statuses()[0].name == "billing-bot"
        wake = {"prompt": LOOP, "scheduledFor": (login.now + 1200) * 1000}
        session.clear(-20, wakeup=wake).named(-20, "billing-bot").exit(-10)
        eventually(lambda: fleet.statuses()[0].verdict.cause == "process-gone")
        assert fleet.statuses()[0].name == "billing-bot"
    assert names_in(login) == ["billing-bot"]


def test_a_title_made_by_the_model_is_no_name(login):
    loop_in(login, "5e55", name="Watch the build", nameSource="auto")
    assert names_in(login) == ["work-5e55"]


@pytest.mark.parametrize("name", ["Billing-Bot", "work-5e55", "work-5e55@login"])
def test_the_name_from_the_release_still_chooses_it(login, name):
    loop_in(login, "5e55", name="billing-bot", nameSource="user")
    loop_in(login, "77aa")
    assert names_in(login, names=(name,)) == ["billing-bot"]


def test_of_two_namesakes_the_running_one_has_the_name(login):
    first = loop_in(login, "5e55", name="bot", nameSource="user")
    loop_in(login, "77aa", name="bot", nameSource="user")
    assert names_in(login) == ["bot-5e55", "bot-77aa"]
    first.kill()
    assert names_in(login) == ["bot-5e55", "bot"]


def test_a_sessions_name_never_takes_another_agents(agents, login):
    wren = agents("wren")
    wren.healthy()
    loop_in(login, "5e55", name="wren", nameSource="user")
    assert names_in(wren, login) == ["wren", "wren-5e55"]


def test_a_waiting_session_is_listed_and_changes_no_exit_code(login):
    loop_in(login, "5e55")
    login.session(in_engram=False, name="c4a7").typed(-60, "Hi.").live("waiting", waitingFor="permission prompt")
    done = login.run("status", "--json")
    status = json.loads(done.stdout)
    assert done.returncode == 0
    assert [agent["name"] for agent in status["agents"]] == ["work-5e55"]
    assert status["agents"][0]["activity"]["last_words"] == "Done."
    assert [(each["name"], each["state"]) for each in status["sessions"]] == [("work-c4a7", "waiting")]
    assert "1 other session, 1 waiting for you" in login.run("status").stdout


def test_with_sessions_and_no_loop_status_says_so(login):
    login.session(in_engram=False).typed(-60, "Hi.").ended(-50).live()
    done = login.run("status")
    assert done.returncode == 3
    assert "it is not a loop" in done.stderr
    assert "--home" not in done.stderr


def test_another_homes_loop_is_no_other_session(agents):
    wren, beside = agents("wren"), agents("wren")
    beside.target = beside.client
    wren.marker()
    wren.session().typed(-30, "Start the loop.").live("busy")
    with fleet_of(wren, beside, follow=False) as fleet:
        assert fleet.sessions() == []
