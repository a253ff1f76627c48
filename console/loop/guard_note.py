"""What the guard keeps of a session between its runs. Every session loads this, so it imports next to nothing."""

import os
from contextlib import suppress

from console.host.small_files import read_object, write_json
from console.model.text import leads_with_tag
from console.sources.claude.folders import record_path, root_of_transcript

# In a transcript's own structure: the result of an arm, a wake carried into a new session, and a typed /loop.
_SIGNS = (b'"scheduledFor"', b"<command-name>/loop<")
_MOST_SEARCHED = 16 << 20
_CHUNK = 1 << 18
_OVERLAP = 32  # of two chunks, so that no sign is split


def lists_a_wake(payload: dict[str, object]) -> bool:
    """By the list that the client gives a Stop hook of what it will fire. An older client gives none."""
    listed = payload.get("session_crons")
    jobs = [job for job in listed if isinstance(job, dict)] if isinstance(listed, list) else []
    return any(job.get("loop") is True or leads_with_tag(str(job.get("prompt"))) for job in jobs)


class GuardNote:
    """It tells only whether the session is worth a proper look, and in which turn the guard last asked."""

    def __init__(self, transcript: str, now: float) -> None:
        self._transcript = transcript
        self._now = now
        root = root_of_transcript(transcript)
        name = os.path.basename(transcript).removesuffix(".jsonl")
        self._path = record_path(root, f"{name}.guard") if root else ""  # it is pruned as the starts are
        self._kept = read_object(self._path)

    @property
    def asked_in(self) -> object:
        """When that turn began."""
        return self._kept.get("asked_in")

    def keep_asked_in(self, turn_began: float) -> bool:
        return self._keep(asked_in=turn_began)

    def expect_a_loop(self) -> None:
        """A quick turn can end before its transcript has been written."""
        self._keep(may_loop=True)

    def looked(self, *, loop_goes_on: bool) -> None:
        """After a proper look, only a later sign calls for another at a loop that is over."""
        with suppress(OSError):
            self._keep(may_loop=loop_goes_on, searched=os.path.getsize(self._transcript))

    def may_be_a_loop(self) -> bool:
        if self._kept.get("may_loop"):
            return True
        try:
            return self._has_a_new_sign()
        except OSError:
            return False

    def _has_a_new_sign(self) -> bool:
        searched = self._kept.get("searched")
        with open(os.open(self._transcript, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            start = searched if isinstance(searched, int) and 0 <= searched <= size else 0
            for offset in range(max(start, size - _MOST_SEARCHED), size, _CHUNK):
                data = os.pread(file.fileno(), _CHUNK + _OVERLAP, offset)
                if any(sign in data for sign in _SIGNS):
                    return True
        if size - start > _CHUNK:
            self._keep(searched=size - _OVERLAP)
        return False

    def _keep(self, **fields: object) -> bool:
        """False if it cannot be written: a full disk must not cost the agent its reminder."""
        self._kept |= fields | {"transcript": self._transcript}
        try:
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            write_json(self._path, self._kept, self._now)
        except OSError:
            return False
        return True
