"""Draws the screenshots from the demo, with its clock stopped, so that they come out the same each time."""

import asyncio
import os
import re
import sys
import time
from pathlib import Path

from console.demo.show import Show
from console.model.settings import Settings
from widgets.app import ConsoleApp

CURTAIN = 1_793_694_000  # 2026-11-03 08:20 UTC
SHOTS = {  # scenario, seconds into it, size, theme, keys
    "fleet": ("fleet", 40, (120, 34), "textual-dark", ()),
    "fleet-80x24": ("fleet", 40, (80, 24), "textual-dark", ()),
    "fleet-light": ("fleet", 40, (120, 34), "textual-light", ()),
    "triage": ("fleet", 110, (120, 34), "textual-dark", ("t",)),
}


async def settle(pilot) -> None:
    await pilot.pause()
    while (
        pilot.app.feed.missed is None
        or not pilot.app.feed.recent
        or getattr(pilot.app.screen, "progress", None) is not None
    ):
        await pilot.pause(0.05)
    await pilot.pause(0.3)


async def shoot(scenario: str, seconds: int, size: tuple[int, int], theme: str, keys: tuple[str, ...]) -> str:
    with Show(scenario, at=CURTAIN, settings=Settings(theme=theme)) as show:
        for _ in range(seconds):
            show.advance(show.speed)
        app = ConsoleApp(show.fleet, show.extension)
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            for key in keys:
                await pilot.press(key)
                await settle(pilot)
            picture = app.export_screenshot(simplify=True)
    picture = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)  # a picture should fetch nothing
    picture = picture.replace("font-family: Fira Code,", "font-family: Fira Code, DejaVu Sans Mono, Menlo,")
    picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"terminal-\d+", "terminal", picture)


def main(folder: Path) -> None:
    os.environ["TZ"] = "UTC"
    os.environ.pop("NO_COLOR", None)
    time.tzset()
    for name, shot in SHOTS.items():
        (folder / f"{name}.svg").write_text(asyncio.run(shoot(*shot)), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
