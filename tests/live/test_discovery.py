"""A real /loop that no entry leads to."""

from tests.live.harness.replies import say
from tests.live.harness.waiting import eventually


def test_an_entry_by_name_mends_a_discovered_loop_and_doctor_names_one_that_is_left_out(world):
    ada = world.claude(loop="plain", args=["--name", "ada"], first=[say("That is all.")])
    world.configure(agents=[{"name": "ada", "auto_revive": 3}, {"name": "wren"}])
    ada.wait_for("dead", "no-rearm")
    assert "an entry for wren, but no agent has that name" in world.run("status").stderr
    watcher = world.watch()
    ada.wait_for("sleeping")

    world.configure(discover=False, agents=[{"home": "~/.engram"}])
    eventually(lambda: "ada is no longer watched" in watcher.log(), "the watcher to let it go")
    assert "ada has a loop in /home/operator/.claude, and no watcher covers it" in world.run("doctor").stdout
