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
    """The zone in which its jobs run. None stands for our own."""
    if client is None or not client.alive:
        return None
    return _zone_of_process(processes, client.pid, client.started)


def held_jobs(
    look: Look, processes: Processes, session: Session, client: Client | None, zone: tzinfo | None
) -> tuple[Job, ...]:
    """Durable jobs are shared by a folder."""
    since = client.holding_since if client else 0
    jobs = {job.id: as_taken_up(job, since, zone) for job in session.jobs}
    cwd = client.cwd if client else session.cwd
    path = f"{cwd}/.claude/scheduled_tasks.json"
    if not (cwd.startswith("/") and (stored := read(path, strict_json).value)):
        return tuple(jobs.values())
    look.watch(path)
    entries = {safe_line(entry.get("id")): entry for entry in map(as_dict, as_list(stored.get("tasks")))}
    for job in session.jobs:
        if job.durable and job.recurring and job.id not in entries:  # deleted from outside this session
            del jobs[job.id]
            if job.own:  # it never fires again, and the loop did not end itself
                jobs[job.id] = replace(job, due=None, expires=None)
    for name, entry in islice(entries.items(), MOST_JOBS):
        if not entry.get("createdBySessionId"):
            if client is None:
                continue
        elif not _fires_here(look, processes, cwd, entry, session, client):
            jobs.pop(name, None)
            continue
        last = as_time(entry.get("lastFiredAt") or entry.get("createdAt"), 1000) or 0
        if name in jobs and last >= (jobs[name].due or math.inf):  # that fire was in another session
            jobs[name] = next_run(jobs[name], last, zone)
        elif name not in jobs and entry.get("recurring") is True:
            cron, prompt = safe_line(entry.get("cron")), safe_line(entry.get("prompt"))
            job = Job(name, cron, prompt, None, 0, recurring=True, durable=True)
            jobs[name] = next_run(job, max((client.started if client else 0, last, *session.fires)), zone)
    return tuple(jobs.values())


def _fires_here(
    look: Look, processes: Processes, cwd: str, entry: Document, session: Session, client: Client | None
) -> bool:
    """A durable job fires in its creator while that lives, and then in the client that holds the folder's lock."""
    ids = (session.id, session.successor, *session.predecessors)
    if entry.get("createdBySessionId") in ids:
        return True
    if creator := _running(look, processes, entry.get("createdByPid"), entry.get("createdByProcStart")):
        return bool(client and client.pid == creator)
    look.watch(path := f"{cwd}/.claude/scheduled_tasks.lock")
    lock = read(path, strict_json).value or {}
    if client is None:  # a crash leaves the lock behind
        return lock.get("sessionId") in ids
    return client.pid == _running(look, processes, lock.get("pid"), lock.get("procStart"))


def _running(look: Look, processes: Processes, pid: object, start: object) -> int | None:
    """The pid, if that process still runs. Its end then brings another look."""
    if not (number := as_int(pid)) or processes.life(number, str(start or "")) is Life.GONE:
        return None
    look.processes[number] = processes.start(number) or ""
    return number
