"""Saving a report on an agent or the fleet, beside the journal."""

import os
import re

from console.fleet.fleet import Fleet
from console.model.action import Outcome, refused
from console.model.base import Refusal
from console.model.times import iso


def export(fleet: Fleet, subject: str, status: str) -> Outcome:
    from console.host import writing

    folder = f"{os.path.dirname(fleet.journal.path or '.')}/reports"
    stamp = iso(fleet.now()).replace(":", "")
    name = re.sub(r"[^\w.-]", "_", f"{subject[:40]}-{stamp}.md")
    try:
        with writing.explained(f"make {folder}"):
            os.makedirs(folder, 0o700, exist_ok=True)
        writing.write(f"{folder}/{name}", status.encode())
    except Refusal as error:
        return refused(str(error))
    return Outcome(f"report saved as {folder}/{name}, and offered to the clipboard")
