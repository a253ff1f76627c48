"""What is never typed into a real client, or anywhere near it."""

import base64
import shutil
import subprocess

import pytest

from tests.live.harness.isolation import SCRATCH
from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION, PRODUCT
from tests.live.harness.replies import arm, bash, hang, say, subagent
from tests.live.harness.waiting import PATIENCE, eventually
from tests.live.test_mending import FORGETS, LINE, done, peek, refusal, revive

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TYPING = (("revive", "--yes"), ("say", "hello", "--yes"), ("interrupt", "--yes"), ("answer", "1", "--showing", "e"))


def assert_nothing_is_typed(agent):
    asked = len(agent.api.prompts)
    for command in TYPING[1:] if agent.hooks else TYPING:  # with the hooks, a revive needs no keys
        refusal(agent, *command)
    assert "hello" not in agent.pane.text()
    assert "Automatic message" not in agent.pane.text()
    assert len(agent.api.prompts) == asked


def test_nothing_is_typed_over_a_draft_in_shell_mode_or_into_a_shell(world):
    ada = world.claude(first=[FORGETS])
    ada.pane.type("x")
    eventually(lambda: ada.draft() == "x", "the draft")
    ada.pane.press("Home")  # it now looks like the first letter of a placeholder
    assert_nothing_is_typed(ada)
    trial = "✓ revive: a wake would be sent" if ada.hooks else "– revive: someone has half-typed"
    assert trial in world.run("doctor").stdout
    assert ada.draft() == "x"

    ada.pane.press("End", "BSpace", "!")
    ada.pane.wait_for("shell mode")
    assert_nothing_is_typed(ada)

    ada.pane.press("BSpace", "C-z")
    ada.pane.wait_for("Stopped")
    assert_nothing_is_typed(ada)


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}], ids=["colour", "plain"])
def test_nothing_is_typed_into_the_agent_view(world, env):
    ada = world.claude(first=[FORGETS], env=env)
    ada.pane.press("Left")  # opens the view, and moves the session to the background
    ada.pane.wait_for("describe a task")
    eventually(lambda: sum("status" in each for each in ada.registry()) == 3, "the view, the job and a spare")
    ada.wait_for("dead")
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
    done(ada, "say", "hello", "--yes")
    eventually(lambda: ada.api.prompts[1:] == [LINE, "hello"], "both to reach the session")
    assert ada.pane.shows("describe a task")


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}], ids=["colour", "plain"])
def test_nothing_is_typed_into_a_subagents_box(world, env):
    ada = world.claude(first=[subagent(hang()), arm()], env=env)
    ada.pane.wait_for("to manage")
    ada.pane.press("Down")
    ada.pane.wait_for("to select")
    ada.pane.press("Down", "Enter")
    ada.pane.wait_for("Message @")
    assert_nothing_is_typed(ada)


def test_each_agent_is_typed_at_in_its_own_pane_and_several_after_one_confirmation(world):
    ada, wren = world.claude("ada", first=[FORGETS]), world.claude("wren", first=[FORGETS])
    ada.account.tmux("swap-pane", "-s", ada.pane.id, "-t", wren.pane.id)  # the registry now names the wrong places
    ada.api.then(FORGETS)
    done(ada, "revive", "--yes")
    ada.wait_for("dead", "no-rearm")
    assert ada.api.prompts[1:] == [LINE]
    assert wren.api.prompts[1:] == []

    shell = world.operator.open_pane("shell")
    shell.run("engram-console", "revive", "--agent", "ada", "--agent", "wren")
    shell.wait_for("Revive these 2 agents?")
    assert "That is all." in shell.text()
    shell.press("y", "Enter")
    shell.wait_for("wren: revived")
    assert "ada: revived" in shell.text()
    assert wren.api.prompts[1:] == [LINE]


def say_as_a_prompt_opens(world, agent, held_back):
    """With a tmux that holds back the commands matching a shell pattern, until the prompt is due to be open."""
    agent.wake(slow_reply := hang(then=bash("touch approved")))
    held, go = SCRATCH / "held", SCRATCH / "go"
    wait = f"touch {held}; until [ -e {go} ]; do sleep 0.05; done"
    script = f'#!/bin/sh\ncase "$*" in {held_back}) {wait};; esac\nexec {shutil.which("tmux")} "$@"\n'
    world.operator.write(SCRATCH / "bin/tmux", script, 0o755)
    saying = world.operator.start(PRODUCT, "say", "1", "--yes", stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    eventually(held.exists, "our key")
    slow_reply.release()
    eventually(lambda: agent.entry()["status"] == "waiting", "the prompt")
    go.touch()
    return saying


def test_a_prompt_that_opens_between_our_look_and_our_enter_is_not_answered(world):
    ada = world.claude()
    say_as_a_prompt_opens(world, ada, "*'paste-buffer -d -b'*").communicate(timeout=PATIENCE)
    ada.wait_for("blocked", "permission")
    assert not (ada.cwd / "approved").exists()


def test_a_prompt_that_opens_between_our_look_and_our_text_is_not_answered(world):
    ada = world.claude()
    saying = say_as_a_prompt_opens(world, ada, "*paste-buffer*")
    assert "nothing was sent: it is waiting for a person" in saying.communicate(timeout=PATIENCE)[1]
    assert ada.entry()["status"] == "waiting"
    for command in TYPING[:3]:
        refusal(ada, *command)
    assert not (ada.cwd / "approved").exists()

    done(ada, "answer", "4", "--showing", "touch approved")
    assert not (ada.cwd / "approved").exists()


def test_the_older_client_which_would_take_enter_as_a_yes_is_not_typed_at_while_busy(world):
    ada = world.claude(version=OLD_CLAUDE_VERSION)
    ada.wake(hang())
    ada.wait_for("working")
    assert "nothing was typed: it is busy" in refusal(ada, "say", "hello", "--yes")
    assert ada.draft() == ""


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_a_long_message_goes_through_a_small_pane(world, version):
    ada = world.claude(version=version)
    for width, height in ((80, 24), (80, 10), (30, 8)):
        ada.account.tmux("resize-window", "-t", ada.pane.id, "-x", width, "-y", height)
        ada.wait_until(lambda status: status["turn"] == "idle")
        done(ada, "say", message := f"{'check the queue, ' * 40}{height}", "--yes")
        ada.wait_for_turn_end()
        assert ada.api.prompts[-1] == message


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_a_message_is_only_ever_a_message(world, version):
    ada = world.claude(version=version)
    (image := ada.cwd / "a.png").write_bytes(base64.b64decode(PNG))
    ada.api.default = say("Noted.")
    long = " ".join(f"word{number}" for number in range(250))
    messages = {
        "!touch ran": "Message: !touch ran",
        " /exit": "Message: /exit",
        "exit": "Message: exit",
        "C-c": "C-c",
        "-t Enter #{pane_id} $(touch ran);": "-t Enter #{pane_id} $(touch ran);",
        "one\n!touch ran\r\n\n/exit\nfive": "one\n!touch ran\n\n/exit\nfive",
        "a\x1b[201~\x03\x1b[Zb\r!touch ran": "ab\n!touch ran",
        "a backslash \\": "a backslash \\",
        "see @": "see @",
        "Message @wren about it": "Message \\@wren about it",
        "Cafe\u0301 so\u00adft\u200b 👩\u200d💻": "Café soft 👩\u200d💻",
        f"look at this\n{image}\nand at {image}": f"look at this\n{image}\nand at {image}",
        long: long,
    }
    for given, received in messages.items():
        asked = len(ada.api.prompts)
        result = world.run("say", "--yes", "--", given)
        assert result.returncode == 0, result.stderr
        assert ada.wait_for_prompt(after=asked, seconds=PATIENCE).strip() == received
        ada.pane.wait_until_gone("esc to interrupt")
    assert len(ada.api.prompts) == 1 + len(messages)
    assert not (ada.cwd / "ran").exists()


def test_an_agents_own_prompt_is_only_text_in_the_revive_line(world):
    ada = world.claude(loop="plain", first=[arm(prompt="!touch ran\n/exit\x1b[201~\nEnter C-c;")])
    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")
    revive(ada, f"{LINE} The loop's prompt is: !touch ran /exit Enter C-c;")
    assert not (ada.cwd / "ran").exists()


def test_two_operators_at_once_make_no_twin_and_nobody_answers_the_trust_dialog(world):
    ada = world.claude()
    ada.wait_for("sleeping")
    ada.kill()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    other_journal = {"XDG_STATE_HOME": "/tmp/other-operator"}
    operators = [world.operator.start(PRODUCT, "revive", "--yes", env=env, **quiet) for env in ({}, other_journal)]
    assert sorted(operator.wait(PATIENCE) for operator in operators) == [0, 1]
    assert len(ada.registry()) == 1
    assert ada.api.prompts[1:] == [LINE]

    ada.kill()
    untrusted = {str(folder): {"hasTrustDialogAccepted": False} for folder in (ada.cwd, ada.account.home)}
    ada.account.update_json(".claude.json", {"projects": untrusted})
    assert "Trust this folder?" in refusal(ada, "revive", "--yes")
    assert "start-up dialog" in refusal(ada, "revive", "--yes")
    assert "Trust this folder?" in peek(ada)["text"]
    assert ada.registry() == []


def test_read_only_refuses_all_but_peek(world):
    ada = world.claude(account=world.sudo_user(read_only=True))
    ada.wake(bash("touch approved"))
    ada.wait_for("blocked", "permission")
    for options in ((), ("--read-only",)):
        assert "touch approved" in done(ada, *options, "peek")
        for command in (*TYPING, ("end", "--yes")):
            assert "read-only" in refusal(ada, *options, *command)
    assert ada.entry()["status"] == "waiting"
    ada.kill()
    ada.wait_for("dead", "process-gone")
    assert "read-only" in refusal(ada, "revive", "--yes")
    assert ada.registry() == []
