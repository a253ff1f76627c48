"""A copy of a loop's session, as /fork and --fork-session make, is no loop until it arms a wake of its own."""

import json

import pytest

from tests.builders import state_of


def forked(agent, original, at):
    fork = agent.session(began=at)
    name = fork.path.stem
    records = [json.loads(line) for line in original.path.read_text().splitlines()]
    copies = [record | {"sessionId": name, "session_id": original.path.stem} for record in records]
    fork.path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in copies))
    return fork.typed(at + 1, "Look around.").ended(at + 2)


@pytest.mark.parametrize("plain", [False, True])
def test_a_fork_leaves_the_loop_where_it_was(ada, plain):
    ada.target = ada.client if plain else ada.home
    forked(ada, ada.healthy(), -20).live()
    assert [state_of(status) for status in ada.all_judged()] == ["sleeping"]


def test_a_fork_that_arms_a_wake_is_a_loop_of_its_own(ada):
    ada.target = ada.client
    forked(ada, ada.healthy(), -20).looping(-5, due=895).live()
    assert [state_of(status) for status in ada.all_judged()] == ["sleeping", "sleeping"]


def test_a_copy_with_no_original_is_not_passed_over(ada):
    ada.target = ada.client
    original = ada.session().looping(-60, due=840)
    forked(ada, original, -20).live()
    original.path.unlink()
    assert [state_of(status) for status in ada.all_judged()] == ["dead/wake-lost"]


def test_the_title_that_a_branch_is_given_is_not_the_loops_name(ada):
    ada.target = ada.client
    title = "How is it going? (Branch)"
    session = ada.session().looping(-60, due=840).live(name=title, nameSource="user")
    with session.path.open("a") as transcript:
        transcript.write(json.dumps({"type": "custom-title", "customTitle": title}) + "\n")
    assert ada.judged().seen.own_name == ""
