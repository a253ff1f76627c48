"""A Claude Code config directory: the registry of processes, and the sessions that they hold."""

import os
import re

from msgspec.structs import replace

from console.host.files import Found, Look, as_dict, as_int, as_list, read, strict_json
from console.host.processes import Processes
from console.model.base import Status
from console.model.session import Activity, Client, Job, Life, Session, Task, TaskKind
from console.model.text import safe_line
from console.model.times import as_time
from console.sources.claude.launch import with_launch
from console.sources.claude.schedule import MOST_JOBS, next_run
from console.sources.claude.transcript import Needs, Transcript, last_record_time, opening

SESSION_ID = re.compile(r"[\w-]{1,128}", re.ASCII)
_ACTIVITIES = {activity.value: activity for activity in Activity}


def find_transcript(look: Look, root: str, session: str) -> str | None:
    """A project's folder name cannot be worked out from its path, so every one is tried."""
    if not SESSION_ID.fullmatch(session):
        return None
    paths = (f"{root}/projects/{name}/{session}.jsonl" for name in look.names(f"{root}/projects").value or ())
    return next((path for path in paths if os.path.lexists(path)), None)


def _written(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except (OSError, ValueError):
        return 0


class Sessions:
    """Follows the sessions of one home from look to look."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._transcripts: dict[str, Transcript] = {}
        self._used: set[str] = set()
        self._entries: dict[str, Client] = {}
        self._predecessors: dict[tuple[str, float], str | None] = {}

    def forget_unused(self) -> None:
        self._transcripts = {path: self._transcripts[path] for path in self._used}
        self._predecessors = {key: path for key, path in self._predecessors.items() if key[0] in self._used}
        self._used = set()

    def registry(self, look: Look, root: str) -> Found[list[Client]]:
        """Every entry, live or not. One that cannot be read may be the live one, so it spoils the whole."""
        listing = look.names(f"{root}/sessions")
        status, entries = listing.status, {}
        for name in listing.value or ():
            if not re.fullmatch(r"\d{1,9}\.json", name):  # a `.key` file beside them is a secret
                continue
            found = look.json(path := f"{root}/sessions/{name}")
            entry, pid = found.value or {}, int(name[:-5])
            if isinstance(entry.get("sessionId"), str):
                pid, started = as_int(entry.get("pid")) or pid, as_time(entry.get("startedAt"), 1000)
                ticks, domain = str(entry.get("procStart") or ""), safe_line(entry.get("pidDomain"))
                entries[path] = Client(
                    pid,
                    path,
                    safe_line(entry["sessionId"]),
                    self._processes.life(pid, ticks, started, domain),
                    started or 0,
                    _ACTIVITIES.get(safe_line(entry.get("status")), Activity.STARTING),
                    as_time(entry.get("statusUpdatedAt") or entry.get("updatedAt"), 1000) or 0,
                    safe_line(entry.get("waitingFor")),
                    str(entry.get("entrypoint")).startswith("sdk"),
                    safe_line(entry.get("name"), 80),
                    safe_line(entry.get("cwd"), 1000),
                    version=safe_line(entry.get("version"), 40),
                    name_source=safe_line(entry.get("nameSource"), 20),
                    background=entry.get("kind") == "bg",
                    job_id=safe_line(entry.get("jobId"), 128),
                    tmux=safe_line(entry.get("tmux")),
                )
                entries[path] = with_launch(entries[path], self._processes)
            elif found.status is not Status.ABSENT and self._processes.start(pid):
                if found.status is Status.INVALID and path in self._entries:  # caught half written
                    entries[path] = self._entries[path]
                else:
                    status = Status.UNREADABLE
        self._entries = {path: entry for path, entry in self._entries.items() if not path.startswith(root)} | entries
        for client in entries.values():
            if client.alive:
                look.processes[client.pid] = self._processes.start(client.pid) or ""
        return Found(status, list(entries.values()))

    def glance(self, look: Look, path: str, needs: Needs | None = None) -> Session:
        self._used.add(path)
        if path not in self._transcripts:
            self._transcripts[path] = Transcript(path)
        return self._transcripts[path].read(look, needs)

    def predecessor(self, path: str, client: Client, *, known_cleared: bool = False) -> str | None:
        """The session that /clear replaced with this one. Nothing names it: it is the one that had just gone quiet."""
        if (path, client.started) not in self._predecessors:
            began, cleared = opening(path)
            if began is None:
                return None
            folder, stamps = os.path.dirname(path), {}
            if cleared or known_cleared:
                # A session that another process held while this one ran cannot have been this one's.
                held = {
                    each.session for each in self._entries.values() if each.alive or each.activity_at >= client.started
                }
                for name in Look(0).names(folder).value or ():
                    other = f"{folder}/{name}"
                    free = name.endswith(".jsonl") and name[:-6] not in held and _written(other) >= client.started
                    if free and other != path and client.started <= (at := last_record_time(other) or 0) <= began:
                        stamps[other] = (abs(_written(other) - began) < 5, at)  # /clear touches the old file
            self._predecessors[path, client.started] = max(stamps, key=stamps.__getitem__, default=None)
        return self._predecessors[path, client.started]

    def lineage(self, path: str, client: Client, *, known_cleared: bool = False) -> list[str]:
        """The sessions that this process held before, newest first."""
        earlier: list[str] = []
        while len(earlier) < 8 and (before := self.predecessor(path, client, known_cleared=known_cleared)):
            earlier.append(path := before)
            known_cleared = False
        return earlier

    def follow(
        self, look: Look, path: str, clients: list[Client], count_since: float | None = None, *, jobs: bool = False
    ) -> Session:
        """A session in full, read as deeply as its client's state calls for."""
        client = next((each for each in clients if each.life is not Life.GONE), None)
        needs, earlier = Needs(jobs=jobs, count_since=count_since), self.lineage(path, client) if client else []
        if not clients or (client and client.activity is not Activity.IDLE):
            needs = needs._replace(tasks_since=client.started if client else 0)
        for before in reversed(earlier):
            needs = needs._replace(inherited=self.glance(look, before, needs))
        session = self.glance(look, path, needs._replace(recall_since=look.now - look.recall if look.recall else None))
        folders = [f"{each.removesuffix('.jsonl')}/subagents" for each in (path, *earlier)]
        changes: dict[str, object] = {}
        if session.tasks:
            changes["tasks"] = tuple(_with_progress(look, task, folders) for task in session.tasks)
        if session.turn and session.turn.ending is None:
            names = look.names(folders[0], "agent-").value or ()
            newest = sorted((f"{folders[0]}/{name}" for name in names if name.endswith(".jsonl")), key=_written)[-4:]
            changes["subagent_at"] = max(filter(None, map(last_record_time, newest)), default=None)
        if client and (known := _jobs(look, session, client)) != session.jobs:
            changes["jobs"] = known
        return replace(session, **changes) if changes else session


def _jobs(look: Look, session: Session, client: Client) -> tuple[Job, ...]:
    """A resumed client takes its recurring jobs up from its own start. A durable one may be from another session."""
    jobs = {job.id: job for job in session.jobs}
    for job in session.jobs:
        if job.recurring and (job.due or 0) < client.started:
            jobs[job.id] = next_run(job, client.started)
    path = f"{client.cwd}/.claude/scheduled_tasks.json"
    if client.cwd.startswith("/") and (found := read(path, strict_json)).value:
        look.watch(path)
        for entry in map(as_dict, as_list(found.value.get("tasks"))[:MOST_JOBS]):
            if entry.get("recurring") is True and (name := safe_line(entry.get("id"))) not in jobs:
                job = Job(
                    name,
                    safe_line(entry.get("cron")),
                    safe_line(entry.get("prompt")),
                    None,
                    0,
                    recurring=True,
                    durable=True,
                )
                jobs[name] = next_run(job, max((client.started, *session.fires)))
    return tuple(jobs.values())


def _with_progress(look: Look, task: Task, folders: list[str]) -> Task:
    if task.kind is not TaskKind.FAIRY or not SESSION_ID.fullmatch(task.id):
        return task
    for folder in folders:
        if look.written(f"{folder}/agent-{task.id}.jsonl"):
            look.watch(meta_path := f"{folder}/agent-{task.id}.meta.json")
            meta = read(meta_path, strict_json).value or {}
            return replace(
                task,
                active_at=last_record_time(f"{folder}/agent-{task.id}.jsonl"),
                says_finished=meta.get("finished") is True and not task.resumed,
                description=(task.description == task.id and safe_line(meta.get("description"))) or task.description,
            )
    return task
