"""The client's registry: one small file for each of its processes, which a crash leaves behind."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Document, Found, Look, as_int
from console.host.processes import Processes
from console.model.base import Status
from console.model.session import Activity, Client, Life
from console.model.text import safe_line
from console.model.times import as_time
from console.sources.claude.sessions.launch import with_launch
from console.sources.claude.sessions.paths import file_info
from console.sources.claude.transcript.records import is_branch_title

_ENTRY = re.compile(r"\d{1,9}\.json")  # a `.key` file beside them is a secret
_ACTIVITIES = {activity.value: activity for activity in Activity}


class _Entry(NamedTuple):
    client: Client  # as if its process were gone
    stamp: tuple[int, ...]
    process_start: str
    pid_domain: str
    vacant: bool  # it has handed its session to a background job, or is a spare that waits for a new one


def _entry(path: str, pid: int, fields: Document, stamp: tuple[int, ...]) -> _Entry:
    client = Client(
        as_int(fields.get("pid")) or pid,
        path,
        safe_line(fields["sessionId"]),
        Life.GONE,
        as_time(fields.get("startedAt"), 1000) or 0,
        activity=_ACTIVITIES.get(safe_line(fields.get("status")), Activity.STARTING),
        activity_at=as_time(fields.get("statusUpdatedAt") or fields.get("updatedAt"), 1000) or 0,
        waiting_for=safe_line(fields.get("waitingFor")),
        headless=str(fields.get("entrypoint")).startswith("sdk"),
        name=safe_line(fields.get("name"), 80),
        cwd=safe_line(fields.get("cwd"), 1000),
        version=safe_line(fields.get("version"), 40),
        name_source="auto" if is_branch_title(str(fields.get("name"))) else safe_line(fields.get("nameSource"), 20),
        background=fields.get("kind") == "bg",
        job_id=safe_line(fields.get("jobId"), 128),
        tmux=safe_line(fields.get("tmux")),
        prompted_at=as_time(fields.get("promptedAt"), 1000) or 0,
        session_since=as_time(fields.get("sessionSince"), 1000) or 0,
    )
    return _Entry(
        client,
        stamp,
        process_start=str(fields.get("procStart") or ""),
        pid_domain=safe_line(fields.get("pidDomain")),
        vacant=bool(fields.get("parkedJobId") or fields.get("spare")),
    )


class Registry:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._entries: dict[str, _Entry] = {}

    def read(self, look: Look, root: str) -> Found[list[Client]]:
        """Every entry, live or not. One that cannot be read may be the live one, so it spoils the whole."""
        listing = look.names(f"{root}/sessions")
        status = listing.status
        entries = {}
        for name in filter(_ENTRY.fullmatch, listing.value or ()):
            path = f"{root}/sessions/{name}"
            found = self._read_entry(look, path, pid=int(name.removesuffix(".json")))
            if found.value:
                entries[path] = found.value
            elif found.status is Status.UNREADABLE:
                status = Status.UNREADABLE
        self._entries = entries
        return Found(status, [self._client(look, root, entry) for entry in entries.values() if not entry.vacant])

    def _read_entry(self, look: Look, path: str, pid: int) -> Found[_Entry]:
        """A damaged entry counts as absent if its process has gone."""
        known = self._entries.get(path)
        info = file_info(path)
        stamp = (info.st_ino, info.st_size, info.st_ctime_ns) if info else ()
        # A live client can write twice within one tick of the file system's clock, so its entry is always read.
        if known and known.stamp == stamp and not self._processes.start(pid):
            return Found(Status.PRESENT, known)
        found = look.json(path)
        if found.value and isinstance(found.value.get("sessionId"), str):
            return Found(Status.PRESENT, _entry(path, pid, found.value, stamp))
        if found.status is Status.ABSENT or not self._processes.start(pid):
            return Found(Status.ABSENT)
        if found.status is Status.INVALID and known:  # caught half written
            return Found(Status.PRESENT, known)
        return Found(Status.UNREADABLE)

    def _client(self, look: Look, root: str, entry: _Entry) -> Client:
        pid = entry.client.pid
        life = self._processes.life(pid, entry.process_start, entry.client.started or None, entry.pid_domain)
        if life is Life.GONE:
            return entry.client
        if life is Life.FOREIGN:
            return replace(entry.client, life=life)
        start, stopped = self._processes.state(pid)
        look.processes[pid] = start or ""
        look.stopped[pid] = stopped
        return with_launch(root, replace(entry.client, life=life, stopped=stopped), self._processes)
