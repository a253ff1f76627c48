"""Writing to an agent and answering it, and the keys that must do neither."""

import pytest
from textual.events import Paste

from console.demo.show import Show
from console.model.prompt import Option, Prompt
from console.views.tones import plain
from tests.builders import rulings
from tests.screen.conftest import NOW
from tests.screen.driving import burst, drive, press, shown, until
from widgets.app import ConsoleApp
from widgets.dialogs import base as dialogs
from widgets.dialogs.prompts import PromptDialog

pytestmark = pytest.mark.slow


@pytest.fixture
def blocked():
    """The demo, with wren at a prompt and selected."""
    with Show(None, at=NOW) as show:
        for _ in range(9):
            show.advance(show.speed)
        yield show


def player(show, name):
    return next(each for each in show.stage.players if each.name == name)


def test_a_message_is_reviewed_kept_when_cancelled_and_sent_whole():
    with Show("healthy", at=NOW) as show:

        async def story(pilot):
            burst(pilot.app, "w / q u e r y enter")
            await until(pilot, lambda: "/query" in shown(pilot.app))
            pilot.app.post_message(Paste("[bold]two\nthree"))
            await until(pilot, lambda: "three" in shown(pilot.app))
            await press(pilot, "escape", "q quit")
            await press(pilot, "w ctrl+s", "Message: /query")
            await press(pilot, "enter", "review and send")
            await press(pilot, "ctrl+s", "Send it")
            await press(pilot, "y", "a turn began")
            with open(player(show, "ada").scribe.path) as transcript:
                assert r'"Message: /query\n[bold]two\nthree"' in transcript.read()
            await press(pilot, "w", "Your message")

        drive(ConsoleApp(show.fleet, show.extension), story)


def test_a_refused_message_comes_back_with_the_reason(blocked):
    async def story(pilot):
        await press(pilot, "w x y z z y ctrl+s", "waiting for a person at a prompt")
        assert "xyzzy" in shown(pilot.app)

    drive(ConsoleApp(blocked.fleet, blocked.extension), story)


def test_a_prompt_that_changed_is_not_answered(blocked):
    async def story(pilot):
        await press(pilot, "y", "[grants a lasting right]")
        player(blocked, "wren").command = "rm -rf build"
        await press(pilot, "1", "the prompt has changed")
        assert rulings(blocked.fleet)["wren"] == "blocked/permission"
        await press(pilot, "y", "wren asks")
        await press(pilot, "1", "answered 1")

    drive(ConsoleApp(blocked.fleet, blocked.extension), story)


def test_a_lasting_right_is_granted_only_after_a_second_question(blocked):
    async def story(pilot):
        await press(pilot, "y", "[grants a lasting right]")
        await press(pilot, "2", "Grant wren a lasting right?")
        await press(pilot, "enter", "AGENT")
        await until(pilot, lambda: not pilot.app.workers)
        assert rulings(blocked.fleet)["wren"] == "blocked/permission"
        await press(pilot, "y", "wren asks")
        await press(pilot, "2", "Grant wren a lasting right?")
        await press(pilot, "y", "answered 2")

    drive(ConsoleApp(blocked.fleet, blocked.extension), story)


def test_a_long_prompt_is_not_answered_before_its_end_has_shown(blocked):
    player(blocked, "wren").command = "\n ".join(f"echo line {number}" for number in range(20))

    async def story(pilot):
        await press(pilot, "y", "more: pgdn")
        await press(pilot, "1", "echo line 19")
        assert rulings(blocked.fleet)["wren"] == "blocked/permission"

    drive(ConsoleApp(blocked.fleet, blocked.extension), story, (80, 24))


def test_keys_that_were_typed_ahead_or_among_stray_ones_confirm_nothing(console, ada, monkeypatch):
    ada.healthy()
    monkeypatch.setattr(dialogs, "_AFTER_A_STRAY_KEY", 600)

    async def story(pilot):
        for ahead, at_the_dialog in (("e y", ""), ("e", "v e r y"), ("e", "space y")):
            burst(pilot.app, ahead)
            await until(pilot, lambda: "End the loop" in shown(pilot.app))
            await press(pilot, at_the_dialog, "End the loop")
            await press(pilot, "escape", "AGENT")
            await until(pilot, lambda: not pilot.app.workers)
            assert (ada.home / "loop-mode.json").exists()

    drive(console(ada), story)


@pytest.mark.parametrize(
    ("tail", "kept"),
    [
        ("", False),
        ("\n\n Esc to cancel · Tab to amend", False),
        ("\n ↑ 35 more lines\n tab to amend · esc to cancel\n──────── billing-bot ─", False),
        ("\n ↑/↓ to navigate · ←/→ to switch · enter to select · esc to cancel", False),
        ("\n and wipe the disk", True),
    ],
)
def test_the_rows_of_the_options_are_left_out_only_if_they_hold_nothing_else(tail, kept):
    prompt = Prompt(f" 1. Yes\n Proceed?\n ❯ 1. Yes\n   2. No{tail}", (Option(1, "Yes"), Option(2, "No")))
    body = "\n".join(map(plain, PromptDialog("ada", prompt)._page.lines))
    assert body.startswith(" 1. Yes\n Proceed?")
    assert ("2. No" in body) is kept


@pytest.mark.parametrize(("key", "chosen"), [("1", []), ("2", [2])])
def test_a_prompt_that_is_not_read_to_its_end_can_only_be_declined(blocked, key, chosen):
    prompt, answers = Prompt("a line\n" * 200, (Option(1, "Yes"), Option(2, "No"))), []

    async def story(pilot):
        await pilot.app.push_screen(PromptDialog("ada", prompt), answers.append)
        await until(pilot, lambda: "more: pgdn" in shown(pilot.app))
        await pilot.press(key)
        await pilot.pause()
        assert answers == chosen

    drive(ConsoleApp(blocked.fleet), story)
