"""Every key that the settings accept works, whatever else wanted it."""

import pytest

from console.demo.show import Show
from console.model.keys import chosen_keys, key_warnings
from console.model.settings import Settings
from tests.builders import configure
from tests.screen.conftest import NOW
from tests.screen.driving import drive, press, rows
from widgets.app import ConsoleApp


@pytest.mark.parametrize(
    ("setting", "pressed"),
    [("d", "d"), ("x", "x"), ("+", "plus"), ("shift+x", "X"), ("ctrl+q", "ctrl+q"), ("ctrl+alt+f5", "alt+ctrl+f5")],
)
@pytest.mark.slow
def test_a_chosen_key_wins_on_both_screens(console, ada, setting, pressed):
    ada.healthy()
    configure(f'keys = {{ auto = "{setting}" }}')

    async def story(pilot):
        await press(pilot, pressed, "Nobody is with ada")
        await press(pilot, "escape t", "Timeline")
        await press(pilot, pressed, "Nobody is with ada")

    drive(console(ada), story)


@pytest.mark.slow
def test_a_chosen_key_wins_over_the_demos():
    with Show("healthy", at=NOW, settings=Settings(keys={"mute": "f"})) as show:

        async def story(pilot):
            assert "f fault" not in rows(pilot.app)[-1]
            await press(pilot, "f", "unmute")

        drive(ConsoleApp(show.fleet, show.extension), story)


def test_an_actions_other_name_is_valid(console, ada):
    ada.healthy()
    configure('keys = { log = "L", open = "O" }')

    async def story(pilot):
        assert "O attach" in rows(pilot.app)[-1]
        await press(pilot, "L", "Events, newest first")

    drive(console(ada), story)


@pytest.mark.parametrize("key", ["ctrl+i", "ctrl+m", "ctrl+1", "shift+enter", "f0", "f99", "ctrl+ctrl+x", "alt+b"])
def test_a_key_that_may_never_arrive_is_warned_of(key):
    (warning,) = key_warnings({"end": key})
    assert warning.startswith("keys.end: most terminals cannot send")


def test_of_two_spellings_of_one_key_the_first_has_it():
    setting = {"end": "X", "mute": "shift+x"}
    assert chosen_keys(setting) == {"end": "X"}
    assert key_warnings(setting) == ["keys.mute is already the key for end; choose another"]
