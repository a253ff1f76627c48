import asyncio

from widgets.lines import Lines


async def until(pilot, condition):
    for _ in range(600):
        if condition():
            return await pilot.pause()
        await pilot.pause(0.05)
    raise AssertionError(f"it never happened; the screen shows:\n{shown(pilot.app)}")


def shown(app):
    """The words on the top screen, and in the toasts."""
    widgets = app.screen.query("Lines, Rows, Page")
    rows = (each.render_line(y).text for each in widgets if each.display for y in range(each.size.height))
    return "\n".join((*rows, *(f"{each.title}: {each.message}" for each in app._notifications)))


async def press(pilot, keys, then=""):
    """Presses keys, and waits for the words."""
    await pilot.press(*keys.split())
    await until(pilot, lambda: then in shown(pilot.app))


async def ready(pilot):
    await until(pilot, lambda: pilot.app.feed.missed is not None and pilot.app.query_one("#header", Lines).lines)
    await pilot.pause(0.1)


def drive(app, story, size=(120, 40)):
    async def run():
        async with app.run_test(size=size) as pilot:
            await ready(pilot)
            await story(pilot)

    asyncio.run(run())
