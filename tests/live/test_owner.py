"""Who owns a loop, on the real client, with the hooks installed."""

import json
from itertools import takewhile

from console.model.check_in import CHECK_IN
from tests.live.harness.claude import WAKE_PROMPT
from tests.live.harness.replies import arm, bash, monitor, say, stop_loop
from tests.live.test_background import send_to_the_background
from tests.live.test_claude_sessions import change_session
from tests.live.test_hooks import both_clients, with_hooks_installed

START = 'engram-console loop start --topic "Watch the build"'


def installed(world, **options):
    """A client with no loop yet, in a world that finds its agents by discovery."""
    client = with_hooks_installed(world, **options)
    client.home = world.operator.home / ".engram"
    client.api.default = say("Nothing more.")
    return client


def another(world, name, **options):
    client = world.claude(name, loop=None, **options)
    client.api.default = say("Nothing more.")
    return client


def states(world):
    world.configure(agents=[])
    return {agent["kind"]: agent["verdict"]["state"] for agent in world.status()["agents"]}


def times_asked(client):
    """How many of its requests brought the model the guard's question."""
    asked = 0
    for request in client.api.requests:
        newest_first = reversed(request.body["messages"])
        asked += CHECK_IN in str(list(takewhile(lambda message: message["role"] != "assistant", newest_first)))
    return asked


def headless(client, prompt):
    return client.account.must("claude", "-p", prompt, env={"ANTHROPIC_BASE_URL": client.api.url})


@both_clients
def test_a_session_that_starts_a_loop_and_arms_nothing_is_dead_beside_a_plain_loop(world, version):
    ada = installed(world, version=version)
    plain = another(world, "plain", version=version)
    plain.turn(arm(), say("Armed."), prompt="/loop watch the build")
    assert states(world) == {"claude": "sleeping"}

    ada.turn(bash(START), say("Started."), say("Nothing more."), prompt="Start a loop.")
    plain.turn(say("Still here."), prompt="Are you there?")
    assert ada.wait_for("dead", "no-rearm")["verdict"]["confidence"] == "proven"
    assert states(world) == {"engram": "dead", "claude": "sleeping"}
    assert times_asked(ada) == 1
    assert times_asked(plain) == 0
    assert "it is dead now" in world.run("doctor").stdout


def test_once_the_owner_has_crashed_a_chat_and_a_script_notice_nothing(world):
    ada = installed(world)
    ada.turn(bash(START), arm(prompt=WAKE_PROMPT), say("Armed."), prompt="Start a loop.")
    ada.kill()
    stamp = ada.home / "last-user-activity"
    stamp.unlink()

    chat = another(world, "chat")
    chat.api.then(say("The summary."))
    assert headless(chat, "Summarise this diff.").strip() == "The summary."
    assert not stamp.exists()
    chat.turn(say("Hello."), prompt="Hello.")
    change_session(chat, "/clear")
    chat.turn(say("Hello again."), prompt="Hello.")
    assert times_asked(chat) == 0
    assert states(world) == {"engram": "dead"}


def test_a_monitor_paced_loop_stays_well_beside_a_script_and_a_chat(world):
    ada = installed(world, settings={"permissions": {"allow": ["Monitor", "Bash(sleep:*)"]}})
    chat = another(world, "chat")
    world.operator.write(ada.home / "loop-mode.json", json.dumps({"pacer": "monitor", "topic": "On call"}))
    assert states(world) == {"engram": "unknown"}

    ada.turn(monitor("sleep 600"), say("Listening."), prompt="Listen for the bell.")
    headless(chat, "Summarise this diff.")
    chat.turn(say("Hello."), prompt="Hello.")
    assert ada.wait_for("on-call")["verdict"]["confidence"] == "proven"


def test_the_guard_follows_the_owner_through_clear_branch_a_resume_and_the_background(world):
    ada = installed(world)
    ada.turn(bash(START), say("Started."), prompt="Start a loop.")
    assert times_asked(ada) == 1
    moves = (
        lambda: change_session(ada, "/clear"),
        lambda: change_session(ada, "/branch"),
        lambda: ada.launch("--resume", ada.kill()),
    )
    for asked, move in enumerate(moves, 2):
        move()
        ada.turn(say("Nothing new."), prompt="Any news?")
        assert times_asked(ada) == asked

    send_to_the_background(ada)
    ada.pane.run("claude", "attach", ada.entry()["jobId"])
    ada.pane.wait_for("for agents")
    ada.turn(say("Nothing new."), prompt="Any news?")
    assert times_asked(ada) == 5


@both_clients
def test_an_agent_that_stops_its_loop_is_not_told_to_arm_again(world, version):
    ada = installed(world, version=version)
    ada.turn(bash(START), stop_loop(), say("There is nothing to watch."), prompt="Start a loop.")
    assert times_asked(ada) == 0


def test_hooks_whose_program_is_gone_are_silent(world):
    ada = installed(world)
    path = world.operator.home / ".claude/settings.json"
    ada.kill()
    path.write_text(path.read_text().replace("/engram-console loop hook", "/gone/engram-console loop hook"))
    ada.launch()
    ada.turn(say("Hello."), prompt="Hello.")
    assert "hook_non_blocking_error" not in str(ada.records())
    assert "hook error" not in ada.pane.text()
