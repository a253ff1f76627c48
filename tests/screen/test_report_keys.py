"""The report screen's keys and its progress bar."""

import threading
from pathlib import Path

from console.config.settings import state_folder
from console.fleet.operating.operator import Operator
from tests.screen.driving import drive, press


def test_the_report_fills_in_behind_a_bar_and_is_saved(console, ada, monkeypatch):
    ada.forgetful()
    may_read, recount = threading.Event(), Operator.recount
    monkeypatch.setattr(Operator, "recount", lambda *given: may_read.wait(30) and recount(*given))

    async def story(pilot):
        await press(pilot, "R", "Reading the history")
        may_read.set()
        await press(pilot, "", "no-rearm, 12m, still dead")
        await press(pilot, "?", "How a period went")
        await press(pilot, "escape x", "report saved")
        await press(pilot, "escape", "NEXT WAKE")

    drive(console(ada), story)
    (saved,) = Path(state_folder(), "reports").iterdir()
    assert "## What would help most" in saved.read_text()
