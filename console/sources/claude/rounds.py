"""Which sessions were rounds of a `run`. Their transcripts do not say, so the wrapper leaves a note for each."""

import os
import time
from contextlib import suppress
from pathlib import Path

from console.model.session import Session
from console.sources.claude.sessions.paths import SESSION_ID, written
from console.sources.shelf import FINISHED_STAYS

_NOTES = "engram-console-rounds"  # in the client's config folder, with an empty file for each session


def note_round(root: str, session: str) -> None:
    if SESSION_ID.fullmatch(session):
        with suppress(OSError):
            Path(root, _NOTES).mkdir(0o700, exist_ok=True)
            Path(root, _NOTES, session).touch()


def forget_old_rounds(root: str) -> None:
    with suppress(OSError), os.scandir(f"{root}/{_NOTES}") as notes:
        for note in notes:
            if time.time() - written(note.path) > FINISHED_STAYS:
                os.unlink(note.path)


def is_a_round(root: str, session: Session) -> bool:
    """Its run then answers for it, even if it has a goal. One that a person has since taken up is theirs."""
    noted = written(f"{root}/{_NOTES}/{session.id}")
    return noted > 0 and noted > (session.human_at or 0)
