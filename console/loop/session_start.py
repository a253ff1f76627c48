"""Records how a session's client was started, so that it can be resumed with the same rights and no console.

The hook calls this in every session, so it uses only modules that are quick to load.
"""

import json
import os
import time

from console.host.invocation import invocation_of
from console.sources.claude.folders import record_path, root_of_transcript
from console.sources.claude.sessions.start import describe, job_arguments, job_path

_KEPT_FOR = 30 * 24 * 3600  # seconds since its transcript was last written; the client keeps one as long
_PRUNED_EVERY = 24 * 3600
_ENTRY_WAIT = 3  # seconds


def record_start(payload: dict[str, object]) -> None:
    """`payload` is what the client gave any of its hooks. A start that cannot be recorded stays unknown.

    Each later event renews the record's time, so that a turn by a client that runs no hooks shows it to be stale.
    """
    session = str(payload.get("session_id"))
    transcript = str(payload.get("transcript_path"))
    root = root_of_transcript(transcript)
    if not (root and session.replace("-", "").isalnum()):
        return
    path = record_path(root, session)
    try:
        if payload.get("hook_event_name") != "SessionStart":
            os.utime(path)
        elif start := _start_of_client(root):
            _write(path, start | {"session": session, "transcript": transcript})
            _prune(os.path.dirname(path))
    except (OSError, ValueError, TypeError, KeyError):
        return


def _read(path: str) -> dict[str, object]:
    with open(path, "rb") as file:
        return dict(json.load(file))


def _registry_entry(path: str, patience: float) -> dict[str, object]:
    """A new client writes its entry while this hook runs, and often after it has begun."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return _read(path)
        except (FileNotFoundError, ValueError):
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.01)


def _start_of_client(root: str) -> dict[str, object] | None:
    """None for `claude -p`, which may borrow a session, and is never the client that is resumed."""
    pid = int(os.environ["CLAUDE_PID"])
    invocation = invocation_of(pid)
    if invocation is None or os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"):
        return None
    is_a_client = any("claude" in word for word in (invocation.program, *invocation.arguments[:1]))
    entry = _registry_entry(f"{root}/sessions/{pid}.json", _ENTRY_WAIT if is_a_client else 0)
    if str(entry.get("entrypoint")).startswith("sdk"):
        return None
    job = None
    if entry.get("kind") == "bg":
        job = job_arguments(_read(job_path(root, str(entry["jobId"]))))
        if job is None:
            return None
    process = {"pid": pid, "started": float(str(entry["startedAt"])) / 1000, "since": time.time()}
    return describe(invocation, str(entry["cwd"]), str(entry.get("tmux", "")), job) | process


def _write(path: str, record: dict[str, object]) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    staged = f"{path}.{os.getpid()}"
    with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="ascii") as file:
        json.dump(record, file)
    os.replace(staged, path)


def _is_in_use(path: str, now: float) -> bool:
    try:
        return now - os.path.getmtime(str(_read(path)["transcript"])) < _KEPT_FOR
    except (OSError, ValueError, TypeError, KeyError):
        return False


def _prune(folder: str) -> None:
    """At most once a day, as each old record has to be read."""
    now = time.time()
    stamp = f"{folder}/.pruned"
    if os.path.exists(stamp) and now - os.path.getmtime(stamp) < _PRUNED_EVERY:
        return
    _write(stamp, {})
    for entry in os.scandir(folder):
        if now - entry.stat().st_mtime > _KEPT_FOR and not _is_in_use(entry.path, now):
            os.unlink(entry.path)
