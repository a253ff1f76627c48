"""Prompts as data: the real client, in a terminal that is no tmux pane, with our PermissionRequest hook."""

import json
import stat
import time

import psutil
import pytest

from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION
from tests.live.harness.replies import bash, call, say, subagent
from tests.live.harness.waiting import eventually

SECRET = "ghp_" + "a1B2" * 9
QUESTIONS = call(
    "AskUserQuestion",
    questions=[
        {
            "question": question,
            "header": header,
            "multiSelect": several,
            "options": [{"label": label, "description": f"Use {label}"} for label in labels],
        }
        for question, header, several, labels in [
            ("Which database?", "Store", False, ["SQLite", "Postgres"]),
            ("Which checks?", "Checks", True, ["lint", "types", "tests"]),
            ("What name?", "Name", False, ["alpha", "beta"]),
        ]
    ],
)


def hooked(world, **options):
    return world.claude(hooks=True, terminal="plain", **options)


def prompt_with(agent, words):
    """The open prompt, as `status --json` has it, once it shows these words."""

    def shown():
        prompt = agent.status()["prompt"]
        return prompt if prompt and words in prompt["text"] else None

    return eventually(shown, f"a prompt with {words!r}")


def say_yes_in_its_terminal(agent):
    """The client ignores keys in a dialog's first moments."""
    eventually(lambda: time.time() - agent.entry()["statusUpdatedAt"] / 1000 > 1.5, "the dialog to take keys")
    agent.pane.press("1")


def sockets_of(agent):
    return list(agent.account.home.glob(".claude/engram-console/prompts/*"))


def running_hooks():
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [])[-2:] == ["loop", "hook"]]


def last_result(agent):
    return str([request.results for request in agent.api.requests if request.results][-1])


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_a_call_is_read_whole_and_allowed_refused_or_granted_for_good(world, version):
    ada = hooked(world, version=version)
    watcher = world.watch(hold="1s")
    command = f"touch a && GITHUB_TOKEN={SECRET} touch b"
    ada.wake(bash(command), bash("rm a"), bash("git init -q"), bash("git init -q"), bash("rm b"))
    prompt = prompt_with(ada, "touch a")
    assert prompt["tool"] == "Bash"
    assert prompt["input"]["command"] == "touch a && GITHUB_TOKEN=[masked] touch b"
    assert prompt["options"][0] == {"number": 1, "label": "Yes, allow once", "lasting": False}
    assert "Bash touch a" in ada.wait_for("blocked", "permission")["verdict"]["summary"]
    alert = watcher.wait_for_alert("alert", "permission")
    assert alert["agents"][0]["prompt"] == prompt
    assert alert["text"].startswith("ada asks: “Bash touch a && GITHUB_TOKEN=[masked] touch b”\n1. Yes, allow once\n")
    assert f"in {ada.cwd}." in alert["text"]
    peeked = ada.command("peek").stdout
    assert f"--id {prompt['id']}" in peeked
    assert SECRET not in peeked
    assert [stat.S_IMODE(each.stat().st_mode) for each in sockets_of(ada)] == [0o600]

    assert "not the whole command" in ada.command("answer", 1, "--showing", "touch a").stderr
    assert "read-only" in ada.command("answer", 1, "--id", prompt["id"], "--read-only").stderr
    assert ada.command("answer", 1, "--showing", command).returncode == 0
    prompt = prompt_with(ada, "rm a")
    assert (ada.cwd / "b").exists()

    assert ada.command("answer", "--text", "Keep it for the audit.", "--id", prompt["id"]).returncode == 0
    prompt = prompt_with(ada, "git init")
    assert "Keep it for the audit." in last_result(ada)
    assert (ada.cwd / "a").exists()

    assert "lasting right" in ada.command("answer", 2, "--id", prompt["id"]).stderr
    assert ada.command("answer", 2, "--id", prompt["id"], "--yes").returncode == 0
    prompt = prompt_with(ada, "rm b")  # the second `git init` asked nothing
    alert = eventually(lambda: [each for each in watcher.alerts() if "rm b" in each["text"]], "the next alert")[0]
    pasted = alert["text"].splitlines()[-1].replace("answer 1", f"answer {len(prompt['options'])}")
    assert world.operator.run("sh", "-c", pasted).returncode == 0
    eventually(lambda: ada.entry()["status"] == "idle", "the turn to end")
    assert (ada.cwd / "b").exists()
    journal = str(world.journal())
    assert "Keep it for the audit." in journal
    assert SECRET not in journal


def test_the_person_at_the_terminal_answers_first_and_the_hook_lets_go(world):
    ada = hooked(world, loop="plain")
    reads = call("Read", file_path="/etc/../etc/passwd", limit="3") + call("Read", file_path="~/../../etc/group")
    ada.wake(bash("touch a"), bash("touch a"), reads)  # a hook is given those paths and that number tidied
    first = prompt_with(ada, "touch a")
    ada.pane.wait_for("Do you want to proceed?")
    say_yes_in_its_terminal(ada)
    eventually(lambda: (ada.status()["prompt"] or first)["id"] != first["id"], "the same call again")
    assert "has changed" in ada.command("answer", 1, "--id", first["id"]).stderr
    assert len(sockets_of(ada)) == 1
    say_yes_in_its_terminal(ada)

    eventually(lambda: ada.pane.shows("1 of 2") and len(sockets_of(ada)) == 2, "two queued dialogs")
    say_yes_in_its_terminal(ada)  # the registry does not change for this
    eventually(lambda: len(sockets_of(ada)) == 1, "the first one's hook to let go")
    ada.pane.wait_for("2 of 2")
    assert ada.pane.shows(ada.status()["prompt"]["input"]["file_path"] + ")")
    ada.pane.press("Escape")
    eventually(lambda: not running_hooks(), "every hook to end")
    assert not sockets_of(ada)

    ada.wake(subagent(bash("touch c"), say("Done."), run_in_background=True))
    ada.pane.wait_for("Do you want to proceed?")  # the client shows this one only when its hooks have ended
    say_yes_in_its_terminal(ada)
    eventually((ada.cwd / "c").exists, "the subagent's call")
    eventually(lambda: ada.entry()["status"] == "idle", "the turn to end")

    ada.wake(bash("touch d"))
    prompt = prompt_with(ada, "touch d")
    client = psutil.Process(ada.pid)
    client.suspend()
    assert "is suspended" in ada.command("answer", 1, "--id", prompt["id"]).stderr
    assert len(sockets_of(ada)) == 1
    ada.kill()
    eventually(lambda: not running_hooks(), "the hook to end with its client")
    assert not sockets_of(ada)


def test_a_question_in_parts_and_a_plan_are_answered_by_command_and_by_key(world):
    ada = hooked(world)
    ada.wake(QUESTIONS, QUESTIONS, call("EnterPlanMode"), call("ExitPlanMode"), bash("touch planned"))
    first = prompt_with(ada, "Question 1 of 3")
    assert "Which database?" in ada.wait_for("blocked", "question")["verdict"]["summary"]
    assert "Question 2 of 3" in ada.command("answer", 2, "--id", first["id"]).stdout
    assert ada.command("answer", 1, "--id", first["id"]).returncode == 1
    assert ada.command("answer", 1, 3, "--showing", "Which checks?").returncode == 0
    assert ada.command("answer", "--text", "Call it Ünal", "--showing", "What name?").returncode == 0
    prompt_with(ada, "Question 1 of 3")
    for answer in ("Postgres", "lint, tests", "Call it Ünal"):
        assert answer in last_result(ada)

    screen = world.console()
    screen.wait_for("asks: Which database?")
    for shown, keys in [
        ("asks: Which database?", "y"),
        ("Question 1 of 3", "1"),
        ("Question 2 of 3", "23s"),
        ("Question 3 of 3", "t"),
        ("Your message", ("o", "k", "C-s")),
        ("Answer ada with this?", "y"),
    ]:
        screen.wait_for(shown)
        time.sleep(1)  # a dialog ignores keys that were typed ahead
        screen.press(*keys)
    plan = prompt_with(ada, "ExitPlanMode")
    assert any('"types, tests"' in str(each.results) and '"ok"' in str(each.results) for each in ada.api.requests)

    assert ada.command("answer", 1, "--id", plan["id"]).returncode == 0
    prompt_with(ada, "touch planned")  # leaving plan mode granted nothing more


@pytest.mark.parametrize(("hooks", "terminal"), [(True, "plain"), (False, "tmux")], ids=["by the hook", "by the pane"])
def test_an_agent_cannot_answer_its_own_prompt_but_its_operator_can_through_sudo(world, hooks, terminal):
    ada = world.claude(hooks=hooks, terminal=terminal, account=world.sudo_user())
    own = "engram-console answer 1 --showing 'touch mine' --home $ENGRAM_HOME"
    script = ada.account.write(
        ada.cwd / "later.sh",
        f"""later() {{ until [ -e go ]; do sleep 0.1; done; "$@"; }}
        (later {own} >child.txt 2>&1 &)
        (later setsid {own} >detached.txt 2>&1 &)
        (later engram-console say yes --yes --home $ENGRAM_HOME >say.txt 2>&1 &)
        """,
    )
    ada.wake(bash(f"sh {script}"), bash("touch mine"))
    assert ada.command("answer", 1, "--id", prompt_with(ada, "later.sh")["id"]).returncode == 0
    prompt = prompt_with(ada, "touch mine")
    ada.account.write(ada.cwd / "go", "")
    for name in ("child.txt", "detached.txt", "say.txt"):
        assert "own processes" in eventually((ada.cwd / name).read_text, name)
    assert ada.status()["prompt"] == prompt
    assert not (ada.cwd / "mine").exists()


def test_a_headless_run_is_not_held(world):
    ada = hooked(world, loop=None)
    ada.api.then(bash("touch a"), say("It was refused."))
    done = ada.account.run(
        "env", "-C", ada.cwd, "claude", "-p", "Go", "--output-format", "json", env={"ANTHROPIC_BASE_URL": ada.api.url}
    )
    assert json.loads(done.stdout)["result"] == "It was refused."
    assert not (ada.account.home / ".claude/engram-console/prompts").exists()
