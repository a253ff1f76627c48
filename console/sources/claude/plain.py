"""Loops with no marker, found in a Claude Code config directory: any session that has armed a wake or a cron job."""

import os

from console.host.files import Look
from console.host.host import Host
from console.model.base import Status
from console.model.observation import Blindness, Kind, Observation
from console.model.session import Client, Fate, Life, Session
from console.model.settings import Target
from console.model.text import safe_line
from console.model.times import DAY
from console.sources.claude.client import Sessions, find_transcript
from console.sources.claude.transcript import Needs
from console.sources.engram.home import default_name


class PlainSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._sessions = Sessions(host.processes)
        self._loops = set(target.remembered)  # a clean exit deletes the registry entry, and its death must be seen
        self._paths: dict[str, str | None] = {}

    @staticmethod
    def claims(home: str) -> bool:
        if any(os.path.lexists(f"{home}/{name}") for name in ("loop-mode.json", "knowledge.db")):
            return False
        name = os.path.basename(home)
        return name.startswith(".claude") or (os.path.isdir(f"{home}/projects") and not name.startswith(".engram"))

    def observe(self, look: Look) -> list[Observation]:
        root = self._target.home
        look.watch(root)
        registry = self._sessions.registry(look, root)
        if not os.path.isdir(root) or (registry.status is Status.UNREADABLE and not registry.value):
            why = look.problems[0].why if look.problems else "no such folder"
            return [
                Observation(
                    default_name(root),
                    Kind.CLAUDE,
                    root,
                    blind=Blindness(f"{safe_line(root, 1000)} cannot be read: {why}"),
                )
            ]
        held: dict[str, list[Client]] = {name: [] for name in self._loops}
        for client in registry.value or ():
            held.setdefault(client.session, []).append(client)
        self._paths = {name: self._paths.get(name) or find_transcript(look, root, name) for name in held}
        shared, loops, replaced = look.take_problems(), {}, set[str]()
        for name, clients in sorted(held.items()):
            live = next((client for client in clients if client.life is not Life.GONE), None)
            if (path := self._paths[name]) is None:
                look.watch(
                    f"{root}/projects/{''.join(c if c.isascii() and c.isalnum() else '-' for c in live.cwd)}/{name}"
                    if live
                    else root
                )
            elif self._is_loop(look, self._sessions.glance(look, path, Needs(jobs=True)), live):
                replaced.update(self._sessions.lineage(path, live) if live else ())
                count_since = (live.started if live else 0) if self._target.metered else None
                session = self._sessions.follow(look, path, clients, count_since, jobs=True)
                folder = os.path.basename(session.cwd or (live.cwd if live else "")) or "loop"
                loops[path] = Observation(
                    f"{safe_line(folder, 40)}-{name[:4]}",
                    Kind.CLAUDE,
                    root,
                    member=name,
                    unclaimed=True,
                    problems=shared + look.take_problems(),
                    session=session,
                    registry=registry.status,
                    clients=tuple(clients),
                )
        self._sessions.forget_unused()
        found = [seen for path, seen in loops.items() if path not in replaced]
        self._loops = {seen.member for seen in found}
        return found

    def _is_loop(self, look: Look, session: Session, live: Client | None) -> bool:
        recurring = any(job.recurring for job in session.jobs)
        if session.id in self._loops or (live and session.status is Status.UNREADABLE):
            return session.status is not Status.ABSENT
        if live:
            return bool(session.wake) or recurring
        armed = recurring or bool(session.wake and session.wake.fate is Fate.PENDING)
        return armed and look.now - (session.last_at or 0) < DAY  # killed before we ever saw it alive
