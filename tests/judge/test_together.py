import json

import pytest

from tests.builders import configure, run

BOARD, PROJECTS = "/api/agents/board", "/api/projects?active_only=true"


@pytest.fixture
def forum(server, tmp_path, ada, agents):
    wren = agents("wren")
    (tmp_path / "token").write_text("s3cret-token\n")
    configure(f'forum = {{ url = "{server.url}", token_file = "{tmp_path}/token" }}')
    baton = {
        "title": "release",
        "turn": "ada",
        "turn_since": ada.iso(-600),
        "participants": ["ada", "wren"],
        "status": "in-progress",
    }
    server.replies = {
        BOARD: (200, {"board": [{"name": "ada", "state": "working"}]}),
        PROJECTS: (200, {"projects": [baton]}),
    }

    def look():
        done = run("status", "--json", "--home", ada.home, "--home", wren.home)
        assert "s3cret" not in done.stdout + done.stderr and server.url not in done.stdout + done.stderr
        return {each["name"]: each for each in json.loads(done.stdout)["agents"]}, done.stderr

    return wren, look


def found(agent):
    return {finding["code"] for finding in agent["findings"]}


def test_a_dead_holder_stalls_the_baton_whatever_it_published(ada, forum, server):
    wren, look = forum
    ada.forgetful()
    wren.healthy()
    seen, _ = look()
    assert seen["ada"]["forum"]["state"] == "working"
    assert seen["ada"]["verdict"]["state"] == "dead"
    assert found(seen["ada"]) == found(seen["wren"]) == {"baton-stalled"}
    assert [(each["path"], each["token"]) for each in server.heard] == [
        (path, "Bearer s3cret-token") for path in (BOARD, PROJECTS)
    ]


def test_a_mutual_wait_takes_every_participant(ada, forum):
    wren, look = forum
    ada.healthy()
    wren.healthy()
    ada.marker(cadence_seconds=3300)
    assert "mutual-wait" not in found(look()[0]["ada"])
    wren.marker(cadence_seconds=3300)
    assert all("mutual-wait" in found(each) for each in look()[0].values())


def test_a_baton_that_a_person_holds_waits_for_them(ada, forum, server):
    wren, look = forum
    for agent in (ada, wren):
        agent.healthy()
        agent.marker(cadence_seconds=3300)
    server.replies[PROJECTS][1]["projects"][0]["turn"] = "lei"
    findings = {each["code"]: each["summary"] for each in look()[0]["ada"]["findings"]}
    assert "mutual-wait" not in findings
    assert "waits for lei" in findings["baton-waiting"]


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (401, "HTTP 401"),
        (503, "HTTP 503"),
        (302, "HTTP 302"),
        ("slow", "no answer"),
        ("down", "could not be reached"),
        (200, "not one that we know"),
    ],
)
def test_a_forum_in_trouble_is_said_so_and_changes_no_verdict(ada, forum, server, trouble, said):
    wren, look = forum
    ada.healthy()
    wren.healthy()
    if trouble == "down":
        server.__exit__()
    server.delay, server.replies[BOARD] = 5 * (trouble == "slow"), (trouble, "<html>")
    seen, errors = look()
    assert said in errors
    assert {each["verdict"]["state"] for each in seen.values()} == {"sleeping"}
