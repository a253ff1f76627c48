import asyncio

from textual.events import Key

from console.host import background
from widgets.drawing.lines import Lines
from widgets.keymap import key_name


async def until(pilot, condition):
    for _ in range(600):
        if condition():
            return await pilot.pause()
        await pilot.pause(0.05)
    raise AssertionError(f"it never happened; the screen shows:\n{shown(pilot.app)}")


def rows(app):
    """The top screen as it is drawn, toasts and all."""
    return [strip.text for strip in app.screen._compositor.render_strips()]


def toasts(app):
    return [str(toast.render()).replace("\n", ": ", 1) for toast in app.screen.query("Toast")]


def shown(app):
    """The same as one text, with the toasts' words again unwrapped."""
    return "\n".join((*rows(app), *toasts(app)))


async def click(pilot, words, then=""):
    """Clicks on the words, where they last appear."""
    await until(pilot, lambda: any(words in row for row in rows(pilot.app)))
    y, row = [(y, row) for y, row in enumerate(rows(pilot.app)) if words in row][-1]
    await pilot.click(offset=(row.index(words) + len(words) - 1, y))
    await until(pilot, lambda: then in shown(pilot.app))


def burst(app, keys):
    """Keys that arrive in one read, with no pause for the screen to catch up."""
    for key in keys.split():
        app.post_message(Key(key_name(key), key if len(key) == 1 else None))


async def press(pilot, keys, then=""):
    """Presses keys, and waits for the words."""
    await pilot.press(*keys.split())
    await until(pilot, lambda: then in shown(pilot.app))


def pasts_are_drawn(main):
    fleet = main.context.fleet
    return not any(map(fleet.pasts.is_stale, main.table.pages_in_sight)) and all(
        each.past for each in main.table.pages_in_sight
    )


async def ready(pilot):
    await until(pilot, lambda: pilot.app.feed.missed is not None and pilot.app.query_one("#header", Lines).lines)
    await pilot.pause(0.1)
    await until(pilot, lambda: pilot.app.main.activity.is_current)
    await until(pilot, lambda: pasts_are_drawn(pilot.app.main))


def drive(app, story, size=(120, 40), *, faulty=False):
    """Unless faults are expected, one that the screen contained fails the test."""

    async def run():
        async with app.run_test(size=size, notifications=True) as pilot:
            await ready(pilot)
            await story(pilot)

    asyncio.run(run())
    assert faulty or background.failures() == []
