"""The console in tmux, driven by keys alone against real clients."""

import pytest

from tests.live.harness.replies import bash, hang
from tests.live.harness.waiting import eventually
from tests.live.test_mending import FORGETS, LINE, export_in_profile


def act(console, key, dialog, answer, result):
    console.press(key)
    console.wait_for(dialog)
    console.press(answer)
    console.wait_for(result)


@pytest.mark.both_ways
def test_one_loop_is_mended_in_every_way(world):
    ada = world.claude(loop="plain")
    export_in_profile(ada.account)
    console = world.console(size=(100, 30))
    console.wait_for("sleeping")

    ada.api.then(bash("touch report.txt"), hang())
    console.press("w")
    console.type("Write the report, quickly")
    console.press("Enter")
    console.type("!thanks")
    act(console, "C-s", "Send it", "y", "a turn began")
    eventually(lambda: ada.api.prompts[-1] == "Write the report, quickly\n!thanks", "the message")

    console.wait_for("y answer")
    act(console, "y", "[grants a lasting right]", "1", "answered 1")
    eventually((ada.cwd / "report.txt").exists, "the command to run")
    console.wait_for("working")
    act(console, "i", "Press Esc", "y", "interrupted;")
    console.wait_for("r revive")
    act(console, "r", "This line will be", "Enter", "revived: a turn began")
    ada.wait_for("sleeping")

    person = world.operator.open_pane("person", size=(100, 31))
    person.run("env", "-u", "TMUX", "tmux", "attach-session", "-t", console.id)
    person.wait_for("? help")
    person.press("o")
    person.wait_for("To come back, press C-b L")
    person.press("C-b", "L")
    person.wait_for("? help")

    ada.kill()
    console.wait_for("process is gone")
    act(console, "r", "--resume", "y", "resumed in tmux pane")
    ada.wait_for("sleeping")
    act(console, "e", "End the loop", "y", "loop stopped")
    ada.wait_for("off")


def test_two_that_one_cause_felled_are_revived_at_once(world):
    agents = [world.claude(name, first=[FORGETS]) for name in ("ada", "wren")]
    console = world.console(size=(80, 24))
    console.wait_for("* mark all 2")
    console.press("*")
    console.wait_for("2 marked")
    act(console, "r", "Revive 2 agents", "y", "2 of 2 done")
    for agent in agents:
        agent.wait_for("sleeping")
        assert agent.api.prompts[1:] == [LINE]
