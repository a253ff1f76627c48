"""A real client is woken through its mailbox, in a terminal that is no tmux pane."""

import json
import stat

from tests.live.harness.claude import PLAIN_PROMPT
from tests.live.harness.programs import OLD_CLAUDE_VERSION
from tests.live.harness.replies import OVERLOADED, arm, bash, hang, say, stop_loop
from tests.live.harness.waiting import eventually
from tests.live.test_background import send_to_the_background
from tests.live.test_claude_sessions import change_session
from tests.live.test_mending import LINE, NO_GUARD, done, export_in_profile, refusal, revive
from tests.live.test_prompts import prompt_with
from tests.live.test_unattended import CHECK_IN

PLAIN_LINE = f"{LINE} The loop's prompt is: {PLAIN_PROMPT}"
MAY_RUN_ANYTHING = {"permissions": {"allow": ["Bash", "ScheduleWakeup"]}}


def outside_tmux(world, **options):
    return world.claude(terminal="plain", hooks=True, **options)


def mailboxes(agent):
    return agent.account.home / ".claude/engram-console/mailboxes"


def cancel_its_wake(agent):
    agent.wait_for("sleeping")
    agent.pane.press("Escape")
    agent.wait_for("dead", "wake-cancelled")


def test_a_loop_is_revived_beside_a_draft_after_a_change_of_folder_and_after_clear(world):
    ada = outside_tmux(world, first=[OVERLOADED], settings=MAY_RUN_ANYTHING)
    assert ada.wait_for("dead", "api-error")["verdict"]["key"] == "r"
    assert "✓ revive: a wake would be sent through its mailbox" in world.run("doctor").stdout
    assert "read-only" in refusal(ada, "--read-only", "revive", "--yes")

    ada.pane.type("half a thought")
    ada.pane.wait_for("half a thought")
    ada.api.then(bash("mkdir sub && cd sub"), say("I forgot to arm."), arm())  # so the guard has to ask
    assert "through its mailbox" in done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
    assert "mailboxes" not in json.dumps(ada.api.requests[-1].body)
    assert ada.draft() == "half a thought"
    assert any("through its mailbox" in event.text for event in world.journal())
    ada.pane.press("C-u")

    cancel_its_wake(ada)
    revive(ada)

    change_session(ada, "/clear")
    cancel_its_wake(ada)
    revive(ada)
    assert ada.api.prompts.count(LINE) == 3
    assert list(mailboxes(ada).glob("[!.]*")) == []
    assert stat.S_IMODE(mailboxes(ada).stat().st_mode) == 0o700


def test_through_a_probe_a_plain_loop_is_told_and_asked_to_end(world):
    ada = outside_tmux(world, loop="plain", account=world.sudo_user())
    ada.wait_for("sleeping")
    (ada.cwd / "notes.txt").write_text("not to be attached")
    said = done(ada, "say", "/clear @notes.txt\nin 日本語", "--yes")
    assert "through its mailbox; a turn began" in said
    assert "not from the user" in said
    eventually(lambda: ada.api.prompts[-1].endswith("engram-console: /clear @notes.txt\nin 日本語"), "the message")
    assert "not to be attached" not in json.dumps(ada.api.requests[-1].body)

    ada.wait_for("sleeping")
    ada.api.then(say("I would rather not."))
    assert "it did not stop" in refusal(ada, "end", "--yes")
    ada.api.then(stop_loop())
    assert "it is now off" in done(ada, "end", "--yes")


def test_after_esc_in_mid_turn_only_a_typed_prompt_revives_and_no_key_is_offered(world):
    ada = outside_tmux(world, loop="plain")
    ada.wake(bash("sleep 600"))
    ada.pane.wait_for("sleep 600")
    assert "press Esc in its terminal" in refusal(ada, "interrupt", "--yes")
    ada.pane.press("Escape")
    verdict = ada.wait_for("dead")["verdict"]
    assert verdict["key"] is None
    assert "its own terminal" in verdict["advice"]
    assert "only a typed prompt" in refusal(ada, "revive", "--yes")

    ada.turn(prompt="Go on.")
    cancel_its_wake(ada)
    revive(ada, PLAIN_LINE)

    ada.wait_for("sleeping")
    ada.wake(bash("sleep 601"))
    ada.pane.wait_for("sleep 601")
    ada.pane.press("Escape")
    ada.wait_for("dead")
    ada.submit("/compact")
    ada.wait_until(lambda status: status["verdict"]["key"] == "r", "a key, once it has compacted")
    revive(ada, PLAIN_LINE)

    cancel_its_wake(ada)
    ada.wake(bash("touch a"))  # a no at a prompt ends the turn too, but the client does not hold the model back
    prompt = prompt_with(ada, "touch a")
    done(ada, "answer", len(prompt["options"]), "--id", prompt["id"])
    assert ada.wait_for("dead")["verdict"]["key"] == "r"
    revive(ada, PLAIN_LINE)
    assert "You were stopped" not in json.dumps(ada.records())


def test_in_tmux_a_wake_goes_by_the_mailbox_and_words_or_a_wake_after_esc_by_the_pane(world):
    ada = world.claude(hooks=True, loop="plain")
    cancel_its_wake(ada)
    assert "through its mailbox" in revive(ada, PLAIN_LINE)
    ada.api.then(bash("sleep 600"))
    assert "through tmux pane" in done(ada, "say", "Run it.", "--yes")
    ada.pane.wait_for("sleep 600")
    done(ada, "interrupt", "--yes")
    ada.wait_for("dead")
    assert "through tmux pane" in revive(ada, PLAIN_LINE)

    cancel_its_wake(ada)
    ada.account.update_json(".claude/settings.json", {"disableAllHooks": True})
    assert "through tmux pane" in revive(ada, PLAIN_LINE)


def test_a_message_that_is_not_taken_is_withdrawn_and_never_arrives(world):
    ada = outside_tmux(world, first=[OVERLOADED])
    ada.wait_for("dead", "api-error")
    path = ada.account.home / ".claude/settings.json"
    working = path.read_text()
    settings = json.loads(working)
    (hook,) = settings["hooks"]["FileChanged"][0]["hooks"]
    hook["command"] = f"touch {ada.cwd}/ran # loop hook"
    ada.account.write(path, json.dumps(settings))

    start = json.loads((mailboxes(ada).parent / f"starts/{ada.session_id}.json").read_text())
    mailbox = mailboxes(ada) / f"{ada.session_id}.{start['mailbox']}"

    def follows_the_new_settings():
        mailbox.touch()
        return (ada.cwd / "ran").exists()

    eventually(follows_the_new_settings, "the client to read its settings", costly=True)
    mailbox.unlink()
    assert "so it was withdrawn" in refusal(ada, "revive", "--yes")
    assert list(mailboxes(ada).glob("[!.]*")) == []

    ada.account.write(path, "\ufeff" + working)  # as some editors save it
    eventually(lambda: ada.command("revive", "--yes").returncode == 0, "a revive", costly=True)
    ada.wait_for("sleeping")
    assert ada.api.prompts.count(LINE) == 1


def test_a_watcher_checks_in_once_and_resumes_a_client_that_had_no_pane(world):
    ada = outside_tmux(world, settings=NO_GUARD, first=[say("That is all.")])
    export_in_profile(ada.account)
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "no-rearm")
    watcher = world.watch(hold="10m")
    ada.wait_for("sleeping")
    assert ada.api.prompts[-1].startswith(CHECK_IN)
    eventually(lambda: "auto_revive: revived: a turn began, through its mailbox" in watcher.log(), "the result")
    (report,) = json.loads(world.run("report", "--json").stdout)["agents"]
    assert [incident["mended_by"] for incident in report["deaths"]] == ["auto_revive"]

    ada.api.default = say("I have finished.")
    session = ada.kill()
    eventually(lambda: "auto_revive: resumed in tmux pane" in watcher.log(), "the resume")
    assert watcher.log().count("through its mailbox") == 2
    assert ada.session_id == session


def test_an_agent_that_declines_the_check_in_is_left_to_a_person(world):
    ada = outside_tmux(world, settings=NO_GUARD, first=[say("That is all."), say("I have finished.")])
    ada.configure(auto_revive=5)
    watcher = world.watch()
    eventually(lambda: "was asked to arm a wake, and chose not to" in watcher.log(), "the watcher's decision")
    assert sum(prompt.startswith(CHECK_IN) for prompt in ada.api.prompts) == 1


def test_a_loop_in_the_background_is_revived_with_no_viewer(world):
    ada = outside_tmux(world, loop="plain")
    send_to_the_background(ada)
    ada.api.then(hang())
    done(ada, "say", "Go on.", "--yes")
    done(ada, "interrupt", "--yes")
    ada.wait_for("dead")
    assert "through its mailbox" in revive(ada, PLAIN_LINE)


def test_with_no_channel_doctors_fix_gives_it_one(world):
    ada = world.claude(terminal="plain", hooks=False, loop="plain")
    cancel_its_wake(ada)
    assert ada.status()["verdict"]["key"] is None
    assert "(Key" not in world.run("triage").stdout
    assert "not in a tmux pane" in refusal(ada, "revive", "--yes")
    assert "`engram-console loop hook --install`, then type /compact" in world.run("doctor").stdout

    assert world.run("loop", "hook", "--install").returncode == 0

    def has_a_mailbox():
        ada.turn(say("Noted."), prompt="Hello.")
        ada.submit("/compact")
        eventually(lambda: ada.entry()["status"] == "idle" and ada.pane.shows("Compacted"), "the compaction")
        return ada.status()["verdict"]["key"]

    eventually(has_a_mailbox, "the client to run the new hooks", costly=True)
    assert "through its mailbox" in revive(ada, PLAIN_LINE)

    assert world.run("loop", "hook", "--uninstall").returncode == 0  # this removes the folder that the client watches
    cancel_its_wake(ada)
    assert ada.status()["verdict"]["key"] is None
    assert world.run("loop", "hook", "--install").returncode == 0
    eventually(has_a_mailbox, "the client to run the hooks again", costly=True)
    assert "through its mailbox" in revive(ada, PLAIN_LINE)


def test_the_older_client_has_a_mailbox_and_a_headless_one_has_none(world):
    ada = outside_tmux(world, version=OLD_CLAUDE_VERSION, first=[OVERLOADED])
    ada.wait_for("dead")
    assert "through its mailbox" in revive(ada)

    ada.api.then(say("Just this."))
    assert ada.account.must("env", "-C", ada.cwd, "claude", "-p", "Hello.") == "Just this.\n"
    assert list(mailboxes(ada).glob("[!.]*")) == []
