"""Keys that arrive faster than the screen draws, and keys pressed at random."""

import random

import pytest
from textual.events import Paste

from console.demo.show import Show
from tests.builders import HOSTILE, configure
from tests.screen.conftest import NOW
from tests.screen.driving import burst, drive, press, shown, until
from widgets.app import ConsoleApp
from widgets.screens.main import MainScreen

pytestmark = pytest.mark.slow

NOISE = (
    *["up", "down", "left", "right", "pageup", "pagedown", "home", "end", "tab", "shift+tab", "enter", "escape"] * 2,
    *["backspace", "delete", "space", "ctrl+c", "ctrl+p", "ctrl+home", "ctrl+end", "f1"],
    *"jkyn124trouacezsml/?qvixw*+-=fp<>d[é",
)
SIZES = ((80, 24), (120, 40), (20, 5), (45, 14), (3, 2))
OPENERS = (
    "",
    "t",
    "t v",
    "t i",
    "t enter",
    "u",
    "e",
    "r",
    "s",
    "m",
    "l",
    "?",
    "/",
    "tab enter",
    "f",
    "ctrl+p",
    "ctrl+p z z",
)


def escaped(app):
    """Presses Esc only on something that is open: a confirmation shows only once the keys rest."""
    if app.screen is not app.main or app.main.typing:
        burst(app, "escape")
        return False
    return not app.workers


def mash(app, seed):
    dice = random.Random(seed)

    async def story(pilot):
        quit_app, app.exit = app.exit, lambda *_: None
        for opener in OPENERS:
            for key in opener.split():
                burst(app, key)
                await pilot.pause(0.05)
            for _ in range(2):
                keys = dice.choices(NOISE, k=dice.randint(1, 4))
                burst(app, " ".join(keys + keys[-1:]))
                await pilot.pause()
            await pilot.click(offset=(dice.randrange(app.size.width), dice.randrange(app.size.height)), times=2)
            app.post_message(Paste(HOSTILE))
            await pilot.resize_terminal(*dice.choice(SIZES))
            await until(pilot, lambda: escaped(app))
        await pilot.resize_terminal(120, 40)
        await press(pilot, "escape", "? help")
        app.exit = quit_app

    drive(app, story)


def test_no_keys_crash_the_console(console, ada, cast):
    ada.forgetful()
    wren = cast("wren")
    wren.healthy()
    mash(console(ada, wren), seed=1)


def test_no_keys_crash_a_console_without_agents(console):
    mash(console(), seed=2)


def test_no_keys_crash_the_demo():
    with Show(None, at=NOW) as show:
        mash(ConsoleApp(show.fleet, show.extension), seed=3)


@pytest.mark.parametrize(
    ("opener", "words", "keys"),
    [
        ("u", "30 minutes", "n n"),
        ("u", "30 minutes", "escape escape"),
        ("e", "End the loop", "enter enter"),
        ("?", "Help", "escape escape"),
        ("t", "Timeline", "escape escape"),
        ("ctrl+p", "Search for", "pagedown pageup escape escape"),
    ],
)
def test_a_double_press_closes_only_what_was_open(console, ada, opener, words, keys):
    ada.healthy()

    async def story(pilot):
        await press(pilot, opener, words)
        burst(pilot.app, keys)
        await until(pilot, lambda: words not in shown(pilot.app))
        assert type(pilot.app.screen) is MainScreen

    drive(console(ada), story)


def test_an_answer_pressed_twice_does_not_act_on_the_screen_beneath(console, ada):
    ada.healthy()
    ada.write("presence-mode.json", {"mode": "user"})
    configure('keys = { clear = "n" }')

    async def story(pilot):
        await press(pilot, "m", "unmute")
        burst(pilot.app, "n n ?")
        await until(pilot, lambda: "Help" in shown(pilot.app) and not pilot.app.workers)
        assert (ada.home / "presence-mode.json").exists()

    drive(console(ada), story)


@pytest.mark.parametrize("keys", ["j u", "/ w r e n enter u"])
def test_a_burst_acts_on_the_agent_that_it_selected(console, ada, cast, keys):
    wren = cast("wren")
    ada.healthy()
    wren.healthy()

    async def story(pilot):
        burst(pilot.app, keys)
        await until(pilot, lambda: "A person is with wren" in shown(pilot.app))

    drive(console(ada, wren), story)
