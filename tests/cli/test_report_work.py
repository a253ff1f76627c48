"""The report says what each agent did, and what needs a person comes first."""

import json

from tests.builders import PROMPT, fleet_of
from tests.judge.test_goals import GOAL, reached, set_goal, status_record

URL = "https://git.example.org/team/app/pull/41"


def work(agent, since="24h"):
    (only,) = json.loads(agent.run("report", "--json", "--since", since).stdout)["agents"]
    return only["work"]


def subjects(agent, **options):
    return [commit["subject"] for commit in work(agent, **options)["commits"]]


def at_work(agent):
    agent.marker()
    return agent.session().looping(-9000, due=-8100).fired(-8100)


def ran(session, at, command, output, **operation):
    result = {"stdout": output} | ({"gitOperation": operation} if operation else {})
    return session.call(at, "Bash", {"command": command}, result)


def committed(session, at, sha, subject, kind="committed"):
    commit = {"sha": sha, "kind": kind, "branch": "main"}
    return ran(session, at, "./save", f"[main {sha}] {subject}\n 1 file changed", commit=commit)


def test_commits_pull_requests_files_and_closing_words_are_told(ada):
    session = at_work(ada)
    for at, name in enumerate(["a.py", "b.py", "b.py"], -900):
        session.call(at, "Edit", {"file_path": f"/work/{name}"}, {})
    committed(session, -800, "1256893", "Freeze the clock")
    ran(session, -700, "gh pr create", URL, pr={"number": 41, "url": URL, "action": "created"})
    session.arm(-600, 300).ended(-600, "CI is green.").live()
    said = ada.run("report").stdout
    assert "ada: 1 commit, 1 pull request opened, 2 files changed" in said
    assert "1256893 Freeze the clock" in said
    assert f"opened {URL}" in said
    assert "b.py, a.py" in said
    assert "“CI is green.”" in said


def test_what_was_only_tried_printed_or_claimed_is_not_counted(ada):
    session = at_work(ada)
    session.call(-900, "Edit", {"file_path": "/work/a.py"}, "Error: String to replace not found")
    session.call(-890, "Bash", {"command": "git commit -m x"}, "Error: Exit code 1\nnothing to commit")
    session.call(-880, "Bash", {"command": "gh pr create"}, f"Error: a pull request already exists:\n{URL}")
    ran(session, -870, "cat build.log", "[main 1256893] An old commit")
    ran(session, -860, "gh pr view 41", URL)
    session.arm(-600, 300).ended(-600, "I made three commits.").live()
    done = work(ada)
    assert done["commits"] == []
    assert done["pull_requests"] == []
    assert done["files"] == []


def test_a_commit_counts_though_its_command_then_failed_and_an_amend_replaces_it(ada):
    session = at_work(ada)
    session.call(-900, "Bash", {"command": "git commit -m One && git push"}, "Error: Exit code 1\n[main 6e36b5d] One")
    committed(session, -890, "4275375", "Tow")
    committed(session, -880, "b0708bd", "Two", kind="amended").arm(-600, 300).ended(-600).live()
    assert subjects(ada) == ["One", "Two"]


def test_only_the_periods_work_counts_and_its_secrets_are_masked(ada):
    session = committed(at_work(ada), -8000, "6e36b5d", "Long ago")
    committed(session, -900, "4275375", "Use ghp_" + "a1B2" * 9).arm(-600, 300).ended(-600).live()
    assert subjects(ada, since="1h") == ["Use [masked]"]


def test_what_needs_a_person_and_the_advice_come_before_the_figures(ada):
    ada.forgetful(at=-5000)
    said = ada.run("report").stdout
    assert said.index("ada: dead now (no-rearm). Revive") < said.index("install the hook") < said.index("ALIVE")


def test_crashes_stand_out_however_soon_a_person_came(ada):
    ada.marker()
    session = ada.session().looping(-3000, due=-2100).live()
    clock = [-2990]
    with fleet_of(ada, follow=False, now=lambda: ada.now + clock[0]) as fleet:
        for crash in range(-2900, -1100, 300):
            session.kill()
            clock[0] = crash
            fleet.step()
            session.typed(crash + 20, PROMPT).arm(crash + 21, 600).ended(crash + 21).live(began=crash + 15)
            clock[0] = crash + 30
            fleet.step()
    said = " ".join(ada.run("report").stdout.split())
    assert "Nothing stands out" not in said
    assert "its client went 6 times" in said


def test_a_goal_that_was_reached_counts_and_one_that_was_cleared_does_not(ada):
    ada.target = ada.client
    session = set_goal(ada.session(in_engram=False), -3000)
    set_goal(status_record(session, -2000, met=True, sentinel=True), -1000)
    reached(session, -500).live()
    assert [goal["text"] for goal in work(ada)["goals"]] == [GOAL]
    assert "1 goal reached" in ada.run("report").stdout
