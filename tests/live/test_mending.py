"""Each way to break a real client, mended from the product alone."""

import json

import psutil
import pytest

from tests.live.harness.claude import PLAIN_PROMPT
from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION, PRODUCT
from tests.live.harness.replies import BAD_KEY, OVERLOADED, arm, bash, call, cron, hang, say
from tests.live.harness.waiting import eventually

FORGETS = say("That is all.")
NO_GUARD = {"hooks": {"Stop": []}}  # as settings, for a story that the guard would cut short
LINE = (
    "<loop-wake> Automatic message: your loop had stopped. This is neither an answer nor an approval."
    " Carry on, and arm the next wake."
)


def done(agent, *arguments):
    result = agent.command(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def refusal(agent, *arguments):
    result = agent.command(*arguments)
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stdout + result.stderr


def revive(agent, line=LINE):
    said = done(agent, "revive", "--yes")
    agent.wait_for("sleeping")
    assert agent.api.prompts[-1] == line
    return said


def export_in_profile(account):
    """A new tmux server has no other way to come by the API key."""
    account.write(".profile", "".join(f"export {name}='{value}'\n" for name, value in account.env.items()))


def peek(agent):
    return json.loads(done(agent, "peek", "--json"))["agents"][0]


def test_a_named_session_is_revived_after_a_forgotten_rearm_an_api_error_a_bad_key_and_esc(world):
    ada = world.claude(args=["--name", "billing-bot"], first=[OVERLOADED])
    ada.pane.wait_for("Send a message to try again")
    assert "✓ revive" in world.run("doctor").stdout
    ada.api.then(FORGETS)
    done(ada, "revive", "--yes")
    ada.wait_for("dead", "no-rearm")

    ada.api.then(BAD_KEY)
    ada.command("revive", "--yes")
    ada.wait_for("blocked", "auth")
    revive(ada)

    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")
    revive(ada)
    assert ada.api.prompts[1:] == [LINE] * 4


def test_a_loop_is_revived_past_a_suggestion_in_copy_mode_and_in_a_narrow_pane(world):
    ada = world.claude(first=[FORGETS], settings=NO_GUARD, env={"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "true"})
    ada.turn(FORGETS)
    ada.pane.wait_for(ada.api.suggestion)
    ada.account.tmux("copy-mode", "-t", ada.pane.id)
    ada.api.then(FORGETS)
    done(ada, "revive", "--yes")
    ada.wait_for("dead", "no-rearm")
    assert ada.api.prompts[-1] == LINE
    assert ada.account.tmux("display-message", "-p", "-t", ada.pane.id, "#{pane_in_mode}") == "1\n"

    ada.account.tmux("copy-mode", "-q", "-t", ada.pane.id)
    ada.account.tmux("resize-window", "-t", ada.pane.id, "-x", "30", "-y", "14")
    ada.pane.wait_for(f"\n{'─' * 30}\n❯")
    revive(ada)


def test_in_vim_mode_a_loop_is_revived_and_a_hung_turn_is_interrupted(world):
    ada = world.claude(first=[FORGETS], settings={"editorMode": "vim"})
    ada.wake(hang())
    ada.pane.wait_for("-- INSERT --")
    done(ada, "interrupt", "--yes")
    ada.wait_for("dead")
    assert not ada.pane.shows("-- INSERT --")
    revive(ada)


def test_a_hung_turn_is_interrupted_and_then_revived_on_the_older_client(world):
    world.configure(limits={"quiet_turn": "3s"})
    ada = world.claude(version=OLD_CLAUDE_VERSION)
    assert "no turn is running" in refusal(ada, "interrupt", "--yes")
    ada.wake(hang())
    ada.wait_for("stuck", "hung-turn")
    assert "busy" in refusal(ada, "revive", "--yes")
    assert "cancels the wake" in done(ada, "interrupt", "--yes")
    assert ada.draft() == ""
    revive(ada)


@pytest.mark.both_ways
def test_a_plain_loop_is_revived_with_its_own_prompt_and_ended_when_over_budget(world):
    ada = world.claude(loop="plain")
    ada.wake(hang())
    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")
    eventually(lambda: ada.draft() == PLAIN_PROMPT, "Esc to put the prompt back")
    revive(ada, f"{LINE} The loop's prompt is: {PLAIN_PROMPT}")

    ada.configure(max_tokens=100)
    ada.wait_for("runaway", "over-budget")
    asked = len(ada.api.prompts)
    assert "it is now off" in done(ada, "end", "--yes")
    ada.wait_for("off")
    assert len(ada.api.prompts) == asked


@pytest.mark.slow
def test_a_plain_loop_whose_real_wake_forgets_to_rearm_is_revived(world):
    ada = world.claude(loop="plain", first=[arm(60, prompt="Check the queue.")])
    ada.api.then(FORGETS)
    ada.wait_for_prompt(after=1)
    ada.wait_for("dead", "no-rearm")
    revive(ada, f"{LINE} The loop's prompt is: Check the queue.")


def test_a_cron_loop_is_off_only_once_it_has_deleted_its_job(world):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *")])
    ada.wait_for("sleeping")
    assert "did not stop: it still has a cron job" in refusal(ada, "end", "--yes")
    results = [record["toolUseResult"] for record in ada.records() if isinstance(record.get("toolUseResult"), dict)]
    ada.api.then(call("CronDelete", id=next(result["id"] for result in results if "id" in result)))
    assert "it is now off" in done(ada, "end", "--yes")


def test_a_permission_prompt_and_a_question_are_read_and_answered(world):
    ada = world.claude()
    ada.wake(bash("touch report.txt"), arm())
    ada.wait_for("blocked", "permission")
    prompt = peek(ada)["prompt"]
    assert "touch report.txt" in prompt["text"]
    assert [option["lasting"] for option in prompt["options"]] == [False, True, True, False]
    assert "lasting right" in done(ada, "peek")
    assert "does not show" in refusal(ada, "answer", "1", "--showing", "touch other.txt")
    done(ada, "answer", "1", "--showing", "touch report.txt")
    ada.wait_for("sleeping")
    assert (ada.cwd / "report.txt").exists()

    ada.wake(bash("touch report.txt"), arm())
    ada.wait_for("blocked", "permission")
    assert "has changed" in refusal(ada, "answer", "1", "--showing", "touch", "--id", prompt["id"])
    done(ada, "answer", "1", "--showing", "touch", "--id", peek(ada)["prompt"]["id"])
    ada.wait_for("sleeping")

    options = [{"label": "Prod", "description": "3. the real one"}, {"label": "Staging", "description": "❯ 1. a copy"}]
    question = {"question": "Which database?", "header": "DB", "multiSelect": False, "options": options}
    ada.wake(call("AskUserQuestion", questions=[question]))
    ada.wait_for("blocked", "question")
    why_not = "options 1 to 2" if ada.hooks else "text field"
    assert why_not in refusal(ada, "answer", "3", "--showing", "Which database?")
    done(ada, "answer", "2", "--showing", "Which database?")
    eventually(lambda: "Staging" in str(ada.api.requests[-1].results), "the answer to reach the model")


def test_a_prompt_that_is_too_long_for_its_pane_is_approved_only_once_read_whole(world):
    ada = world.claude(hooks=False)
    ada.wake(bash("\n".join(f"touch file{number}" for number in range(60))), arm())
    ada.wait_for("blocked", "permission")
    assert not peek(ada)["prompt"]["whole"]
    assert "too long" in refusal(ada, "answer", "1", "--showing", "touch file59")
    prompt = json.loads(done(ada, "peek", "--whole", "--json"))["agents"][0]["prompt"]
    assert prompt["whole"]
    done(ada, "answer", "1", "--showing", "touch file0 touch file1", "--id", prompt["id"])
    eventually((ada.cwd / "file59").exists, "the command to run")
    assert ada.account.tmux("display-message", "-p", "-t", ada.pane.id, "#{window_height}") == "40\n"


def test_a_client_resumed_from_a_systemd_service_outlives_it(world):
    account = world.sudo_user()
    manager = world.systemd(account)
    ada = world.claude(account=account, hooks=True)
    export_in_profile(account)
    ada.kill()
    account.tmux("kill-server")
    command = f"{PRODUCT} revive --yes --home {ada.home}"
    service = f"[Service]\nType=oneshot\nEnvironment=PATH={account.env['PATH']}\nExecStart={command}\n"
    manager.write_unit("mend.service", service)
    manager.systemctl("start", "mend.service")
    assert manager.show("mend.service", "ActiveState") == "inactive"
    ada.wait_for("sleeping")


def test_a_killed_client_is_resumed_with_its_options_in_its_tmux_session(world):
    ada = world.claude(args=["--model", "sonnet"])
    ada.wait_for("sleeping")
    session = ada.kill()
    ada.wait_for("dead", "process-gone")
    revive(ada)
    expected = ["--model", "sonnet", "--permission-mode", "default", "--resume", session]
    assert psutil.Process(ada.pid).cmdline()[1:] == expected
    assert ada.entry()["tmux"].startswith("ada:")


def test_through_sudo_a_client_is_resumed_after_a_reboot_by_its_launch_setting_and_spoken_to(world):
    account = world.sudo_user()
    ada = world.claude(account=account, loop="plain")
    export_in_profile(account)
    ada.configure(launch=[str(account.write("start", '#!/bin/sh\nexec claude --model haiku "$@"\n', 0o755))])
    ada.wait_for("sleeping")
    session = ada.kill()
    account.tmux("kill-server")
    ada.wait_for("dead", "process-gone")
    assert peek(ada)["pane"] is None
    revive(ada, f"{LINE} The loop's prompt is: {PLAIN_PROMPT}")
    client = psutil.Process(ada.pid)
    assert client.cmdline()[1:] == ["--model", "haiku", "--permission-mode", "default", "--resume", session]
    assert client.uids().real == account.uid
    assert client.cwd() == str(ada.cwd)

    done(ada, "say", "How is it going?", "--yes")
    eventually(lambda: ada.api.prompts[-1] == "How is it going?", "the message")
    assert "How is it going?" in peek(ada)["text"]


def test_attach_opens_a_client_in_the_background_and_says_how_to_come_back(world):
    ada = world.claude(loop="plain")
    outer = world.operator.open_pane("outer")
    outer.run("env", "-u", "TMUX", "engram-console", "attach")
    outer.wait_for("To come back, press C-b d")
    outer.press("C-b", "d")
    outer.wait_for("back from its terminal")

    ada.submit("/background")
    eventually(lambda: any(entry["kind"] == "bg" for entry in ada.registry()), "the client to move")
    eventually(lambda: "attach: background job" in world.run("doctor").stdout, "the move to be seen", costly=True)
    outer.run("clear")
    outer.run("engram-console", "attach")
    outer.wait_for(PLAIN_PROMPT)
    outer.press("C-z")
    outer.wait_for("back from its terminal")


@pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])
def test_what_a_prompt_asks_is_its_call_and_never_a_files_contents(world, version):
    ada = world.claude(version=version)
    for reply, asked in (
        (
            call("Write", file_path=str(ada.cwd / "a.py"), content="x = 1\n" * 60),
            "Write a.py" if ada.hooks else "Create a.py",
        ),
        (call("Read", file_path="/etc/hostname"), "Read /etc/hostname"),
    ):
        ada.wake(reply)
        ada.wait_until(lambda status, asked=asked: f"“{asked}”" in status["verdict"]["summary"])
        ada.pane.press("Escape")
        ada.pane.wait_until_gone("Do you want")


def test_two_questions_are_shown_and_answered_in_turn(world):
    ada = world.claude(hooks=False)
    console = world.console(size=(80, 24))
    options = [{"label": "Yes, migrate", "description": "Run it now"}, {"label": "Wait", "description": "Do nothing"}]
    questions = [{"question": f"Do {it}?", "header": it, "multiSelect": False, "options": options} for it in "AB"]
    ada.wake(call("AskUserQuestion", questions=questions))
    console.wait_for("asks: Do A?")
    console.press("y")
    console.wait_for("1  Yes, migrate · Run it now")
    assert "to navigate" not in console.text()
    console.press("1")
    console.wait_for("asks: Do B?")


def test_a_resume_keeps_a_mode_chosen_by_key_and_adds_no_wake_to_a_cron_job(world):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *"), say("Scheduled.")])
    ada.account.tmux("set-environment", "-gu", "ANTHROPIC_API_KEY")
    assert "not be resumed: its client has ANTHROPIC_API_KEY" in world.run("doctor").stdout
    export_in_profile(ada.account)
    assert "✓ it could be resumed" in world.run("doctor").stdout

    ada.pane.press("BTab")
    ada.pane.wait_for("accept edits")
    ada.turn(say("Noted."), prompt="Go on.")
    eventually(lambda: "Noted." in str(ada.records()), "the turn to be written")
    ada.kill()
    ada.wait_for("dead")
    done(ada, "revive", "--yes")
    assert "accept edits on" in done(ada, "peek")
    assert "only if no job there runs it" in ada.api.prompts[-1]
