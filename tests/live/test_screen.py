"""The screen, in tmux, beside real clients."""

from tests.live.harness import responses_api
from tests.live.harness.replies import SERVER_ERROR, bash, say
from tests.live.harness.waiting import eventually


def wait_for_row(console, name, words):
    eventually(lambda: any(name in row[:30] and words in row for row in console.text().splitlines()), words)


def test_the_screen_shows_a_name_a_running_command_and_a_permission_request(world):
    bot = world.claude("billing", loop="plain", args=["--name", "billing-bot"])
    released_name = f"billing-{bot.session_id[:4]}"
    console = world.console(size=(160, 40))
    wait_for_row(console, "billing-bot", "sleeping")

    bot.wake(bash("touch report.txt"), bash("tail -f report.txt"))
    wait_for_row(console, "billing-bot", "asks: Bash touch report.txt")
    console.press("v")
    console.wait_for("Do you want to proceed?")
    bot.pane.press("1")
    console.wait_until_gone("Do you want to proceed?")
    console.press("v")
    wait_for_row(console, "billing-bot", "Bash tail -f report.txt")
    console.wait_for("▶ Bash tail -f report.txt")
    activity = bot.status()["activity"]
    assert activity["doing"] == "Bash tail -f report.txt"
    assert activity["client_version"] == bot.entry()["version"]
    assert activity["model"].startswith("claude-")

    bot.pane.press("Escape")
    console.wait_for("interrupted")
    bot.turn()
    bot.submit("/rename invoices")
    console.wait_for("invoices")
    before = bot.session_id
    bot.submit("/clear")
    eventually(lambda: bot.session_id != before, "a new session")
    bot.submit("/exit")
    bot.pane.wait_for("Exit and stop tasks")
    bot.pane.press("1")
    wait_for_row(console, "invoices", "its client has gone")
    assert "invoices" in world.run("status", released_name).stdout


def test_a_session_that_is_no_loop_rises_when_it_asks_and_changes_no_exit_code(world):
    chat = world.claude("notes", loop=None, args=["--name", "my-notes"], first=[say("Hello.")])
    console = world.console()
    console.wait_for("it is not a loop")
    chat.wake(bash("touch notes.txt"), prompt="Make the file.")
    wait_for_row(console, "my-notes", "asks: Bash touch notes.txt")
    done = world.run("status")
    assert done.returncode == 3
    assert "it is not a loop" in done.stderr
    assert world.status()["agents"] == []


def test_a_retry_shows_while_it_is_under_way(world):
    ada = world.claude(env={"CLAUDE_CODE_MAX_RETRIES": "10"})
    ada.wake(SERVER_ERROR)
    ada.wait_until(lambda status: "retry" in status["activity"]["doing"])
    assert ada.status()["verdict"]["state"] == "working"


def test_the_screen_shows_a_codex_turns_calls_and_words(world):
    cody = world.codex()
    console = world.console(size=(160, 40))
    console.wait_for("sleeping")
    cody.turn(responses_api.shell("echo surveyed"), say("Three papers are left."))
    console.wait_for("exec_command echo surveyed")
    wait_for_row(console, "cody", "“Three papers are left.”")
    activity = cody.status()["activity"]
    assert activity["model"] == "scripted"
    assert activity["context_tokens"] > 0
