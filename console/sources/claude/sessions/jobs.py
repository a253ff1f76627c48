"""Which cron jobs a running client holds."""

import math
from datetime import tzinfo
from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from console.host.files import Document, Look, as_dict, as_int, as_list, read, strict_json
from console.host.processes import Processes
from console.host.zones import zone_of
from console.model.cron import MOST_JOBS, as_taken_up, next_run
from console.model.session import Client, Job, Life, Session
from console.model.text import safe_line
from console.model.times import as_time


@lru_cache(maxsize=4096)
def _zone_of_process(processes: Processes, pid: int, started: float) -> tzinfo | None:
    """`started` is there to tell a later process with this pid from the one that is cached."""
    invocation = processes.invocation(pid)
    return zone_of(invocation.zone) if invocation else None


def client_zone(processes: Processes, client: Client | None) -> tzinfo | None:
    """The zone in which its jobs run. None stands for that of this process."""
    if client is None or not client.alive:
        return None
    return _zone_of_process(processes, client.pid, client.started)


def held_jobs(
    look: Look, processes: Processes, session: Session, client: Client | None, zone: tzinfo | None
) -> tuple[Job, ...]:
    """The jobs in its transcript, corrected by the file of durable jobs, which the sessions of a folder share."""
    since = client.holding_since if client else 0
    jobs = {job.id: as_taken_up(job, since, zone) for job in session.jobs}
    cwd = client.cwd if client else session.cwd
    entries = _durable_entries(look, cwd)
    if entries is None:
        return tuple(jobs.values())
    _drop_deleted(jobs, session, entries)
    for name, entry in islice(entries.items(), MOST_JOBS):
        has_creator = bool(entry.get("createdBySessionId"))
        if has_creator and not _fires_here(look, processes, cwd, entry, session, client):
            jobs.pop(name, None)
        elif has_creator or client:
            _take_up(jobs, name, entry, session, client, zone)
    return tuple(jobs.values())


def _durable_entries(look: Look, cwd: str) -> dict[str, Document] | None:
    """By id. None if the folder has no such file."""
    if not cwd.startswith("/"):
        return None
    path = f"{cwd}/.claude/scheduled_tasks.json"
    stored = read(path, strict_json).value
    if not stored:
        return None
    look.watch(path)
    return {safe_line(entry.get("id")): entry for entry in map(as_dict, as_list(stored.get("tasks")))}


def _drop_deleted(jobs: dict[str, Job], session: Session, entries: dict[str, Document]) -> None:
    """A durable job that the file lacks was deleted from outside this session."""
    for job in session.jobs:
        if job.durable and job.recurring and job.id not in entries:
            del jobs[job.id]
            if job.own:  # it never fires again, and the loop did not end itself
                jobs[job.id] = replace(job, due=None, expires=None)


def _take_up(
    jobs: dict[str, Job], name: str, entry: Document, session: Session, client: Client | None, zone: tzinfo | None
) -> None:
    """Adds a durable job that the transcript does not show, or moves on one that fired in another session."""
    last_fire = as_time(entry.get("lastFiredAt") or entry.get("createdAt"), 1000) or 0
    if name in jobs:
        if last_fire >= (jobs[name].due or math.inf):
            jobs[name] = next_run(jobs[name], last_fire, zone)
    elif entry.get("recurring") is True:
        job = Job(
            name, safe_line(entry.get("cron")), safe_line(entry.get("prompt")), None, 0, recurring=True, durable=True
        )
        started = client.started if client else 0
        jobs[name] = next_run(job, max(started, last_fire, *session.fires), zone)


def _fires_here(
    look: Look, processes: Processes, cwd: str, entry: Document, session: Session, client: Client | None
) -> bool:
    """A durable job fires in its creator while that lives, and then in the client that holds the folder's lock."""
    ids = (session.id, session.successor, *session.predecessors)
    if entry.get("createdBySessionId") in ids:
        return True
    creator = _running(look, processes, entry.get("createdByPid"), entry.get("createdByProcStart"))
    if creator:
        return client is not None and client.pid == creator
    path = f"{cwd}/.claude/scheduled_tasks.lock"
    look.watch(path)
    lock = read(path, strict_json).value or {}
    if client is None:  # a crash leaves the lock behind
        return lock.get("sessionId") in ids
    return client.pid == _running(look, processes, lock.get("pid"), lock.get("procStart"))


def _running(look: Look, processes: Processes, pid: object, start: object) -> int | None:
    """The pid, if that process still runs. Its end then brings another look."""
    number = as_int(pid)
    if not number or processes.life(number, str(start or "")) is Life.GONE:
        return None
    look.processes[number] = processes.start(number) or ""
    return number
