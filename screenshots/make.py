"""Draws the screenshots and the recording from the demo, on a clock that we move, so they come out the same."""

import asyncio
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from textual.pilot import Pilot

from console.demo.show import Show
from console.model.settings import Settings
from widgets.app import ConsoleApp

CURTAIN = 1_793_694_000  # 2026-11-03 08:20 UTC
SHOTS = {  # scenario, seconds into it, size, theme, keys
    "fleet": ("fleet", 40, (120, 34), "textual-dark", ()),
    "fleet-80x24": ("fleet", 40, (80, 24), "textual-dark", ()),
    "fleet-light": ("fleet", 40, (120, 34), "textual-light", ()),
    "triage": ("fleet", 110, (120, 34), "textual-dark", ("t",)),
    "report": ("fleet", 110, (120, 34), "textual-dark", ("R", "+", "+", "+")),
}
RECORDING_SIZE = (120, 30)


async def settle(pilot: Pilot) -> None:
    await pilot.pause()
    feed = pilot.app.feed
    while feed.missed is None or not feed.recent or getattr(pilot.app.screen, "progress", None) is not None:
        await pilot.pause(0.05)
    await pilot.pause(1.5)  # for what is fetched in the background, and for the clock's next tick


def picture(app: ConsoleApp, name: str = "terminal") -> str:
    """`name` begins each of its ids and classes."""
    svg = app.export_screenshot(simplify=True)
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # a picture should fetch nothing
    svg = svg.replace("font-family: Fira Code,", "font-family: Fira Code, DejaVu Sans Mono, Menlo,")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"terminal-\d+", name, svg)


def play(show: Show, seconds: int) -> None:
    for _ in range(seconds):
        show.advance(show.speed)


async def shoot(scenario: str, seconds: int, size: tuple[int, int], theme: str, keys: tuple[str, ...]) -> str:
    with Show(scenario, at=CURTAIN, settings=Settings(theme=theme)) as show:
        play(show, seconds)
        app = ConsoleApp(show.fleet, show.extension)
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            for key in keys:
                await pilot.press(key)
                await settle(pilot)
            return picture(app)


def play_until(show: Show, reached: Callable[[str], bool]) -> None:
    """Until ada's state is the one wanted."""
    for _ in range(60):
        if reached(show.status_of("ada").verdict.state):
            return
        play(show, 1)
    raise SystemExit("the demo no longer tells the story that the recording needs")


async def record() -> list[tuple[str, float]]:
    """A death and its mending: each frame, and the seconds for which it stands."""
    frames: list[tuple[str, float]] = []
    with Show("fleet", at=CURTAIN) as show:
        play(show, 15)
        app = ConsoleApp(show.fleet, show.extension)
        async with app.run_test(size=RECORDING_SIZE) as pilot:

            async def frame(seconds: float) -> None:
                await settle(pilot)
                frames.append((picture(app, f"frame{len(frames)}"), seconds))

            await frame(2.5)
            play_until(show, lambda state: state == "working")
            await frame(2)
            play_until(show, lambda state: state == "dead")
            play(show, 2)
            await frame(4)
            await pilot.press("r")
            await frame(4)
            await pilot.press("y")
            await settle(pilot)
            play_until(show, lambda state: state == "working")
            await frame(2)
            play_until(show, lambda state: state == "sleeping")
            await frame(3)
    return frames


def animated(frames: list[tuple[str, float]]) -> str:
    """One SVG that shows its frames in turn. A viewer that animates nothing shows the last."""
    total, began = sum(seconds for _, seconds in frames), 0.0
    rules, groups = [], []
    for number, (svg, seconds) in enumerate(frames):
        if began:  # each frame is drawn over those before it, and is hidden until its time comes
            rules.append(f"@keyframes show{number} {{ 0% {{ opacity: 0 }} {began / total:.1%}, to {{ opacity: 1 }} }}")
            rules.append(f"#frame{number} {{ animation: show{number} {total}s step-end infinite }}")
        groups.append(f'<g id="frame{number}">{svg}</g>')
        began += seconds
    view_box = re.findall(r'viewBox="[^"]*"', frames[0][0])[0]
    head = f'<svg {view_box} xmlns="http://www.w3.org/2000/svg">'
    return "\n".join((head, "<style>", *rules, "</style>", *groups, "</svg>\n"))


def main(folder: Path) -> None:
    os.environ["TZ"] = "UTC"
    os.environ.pop("NO_COLOR", None)
    time.tzset()
    for name, shot in SHOTS.items():
        (folder / f"{name}.svg").write_text(asyncio.run(shoot(*shot)), encoding="utf-8")
    (folder / "mending.svg").write_text(animated(asyncio.run(record())), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
