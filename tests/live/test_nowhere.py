"""A real client that is alive, and gets nowhere."""

import pytest

from tests.live.harness.replies import arm, monitor, say


@pytest.mark.slow
def test_a_monitor_that_starts_one_empty_turn_after_another_makes_the_loop_spin(world):
    ticking = monitor("until test -e ~/quiet; do date +%s%N; sleep 2.2; done")  # the client stops a faster one
    ada = world.claude(loop="plain", first=[ticking, arm()])
    ada.api.default = say("Seen.")
    ada.wait_for("runaway", "spinning", seconds=300)
    world.operator.write("quiet", "")
    ada.wait_for("sleeping")
