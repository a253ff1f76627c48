"""The watcher brings back the real loops that a restart of the host ended."""

import os
import signal
import uuid
from contextlib import suppress

import psutil

from tests.live.harness.isolation import SCRATCH, mount
from tests.live.harness.replies import bash
from tests.live.harness.waiting import PATIENCE, eventually
from tests.live.test_mending import LINE, export_in_profile

NO_ECHO = ["--disallowedTools", "Bash(echo:*)"]


def shut_down(world, watcher, agents):
    """As systemd does it: the login sessions first, and then the user's services."""
    clients = [agent.pid for agent in agents]
    for pid in clients:
        os.kill(pid, signal.SIGTERM)
        with suppress(ProcessLookupError):  # it may have left already
            os.kill(pid, signal.SIGHUP)
    world.operator.tmux("kill-server")
    watcher.stop()
    eventually(lambda: not any(map(psutil.pid_exists, clients)), "the clients to leave")


def boot(world):
    boot_id = world.operator.write(SCRATCH / f"boot-{uuid.uuid4()}", f"{uuid.uuid4()}\n")
    mount("--bind", boot_id, "/proc/sys/kernel/random/boot_id")
    return world.watch()


def wait_for_resumes(watcher, count):
    eventually(lambda: watcher.log().count("auto_revive: resumed") == count, "the resumes", 2 * PATIENCE)


def test_after_each_shutdown_the_loops_that_ran_are_resumed_and_one_that_was_exited_stays_down(world):
    ada = world.claude("ada", loop="plain", args=NO_ECHO, hooks=True)
    wren = world.claude("wren")  # its marker is in the home that ada's hooks see too, and must stay its own
    exited = world.claude("exited")
    world.operator.env["ANTHROPIC_BASE_URL"] = ada.api.url  # or a new client first waits for the real service
    export_in_profile(world.operator)
    world.configure(auto_revive=5)
    watcher = world.watch()
    session = ada.session_id
    wren.wake(bash("sleep 600"))
    wren.pane.wait_for("sleep 600")
    exited.submit("/exit")
    exited.pane.wait_for("Exit and stop tasks")
    exited.pane.press("Enter")
    eventually(lambda: not exited.registry(), "the exit")

    shut_down(world, watcher, [ada, wren])
    watcher = boot(world)
    wait_for_resumes(watcher, 2)
    ada.wait_for("sleeping")
    wren.wait_until(lambda status: status["wake"])
    assert ada.session_id == session
    assert psutil.Process(ada.pid).cmdline()[1:3] == NO_ECHO
    assert wren.api.prompts[-1] == LINE
    assert any("Its host was shut down" in event.text for event in world.journal())
    assert "exited: auto_revive leaves it to a person" in watcher.log()

    shut_down(world, watcher, [ada, wren])
    wait_for_resumes(boot(world), 2)
    ada.wait_for("sleeping")
    assert exited.registry() == []
