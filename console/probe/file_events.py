"""File events, for exactly the folders and names that each home's last look depended on."""

import os
import threading
from collections.abc import Callable

from console.host import background
from console.host.pauses import running_time
from console.model.text import storable

STEP_MS = 45  # watchfiles wakes this often even when idle, and answers in one to two steps
GATHER_MS = 100
DEAF_AFTER = 5


def _watchable(folder: str) -> bool:
    return os.access(f"{folder}/.", os.R_OK)


class FileEvents:
    """Watches folders, since a watch on a file goes deaf after one rename, and none of them recursively."""

    def __init__(self, changed: Callable[[set[str]], None]) -> None:
        self.unwatched: set[str] = set()  # homes that the caller must poll
        self._trouble = ""
        self._changed = changed
        self._lock = threading.Lock()
        self._wanted: dict[str, dict[str, set[str]]] = {}  # home -> folder -> name prefixes
        self._watching: dict[str, dict[str, tuple[str, ...]]] = {}  # folder -> home -> name prefixes
        self._unsettled: set[str] = set()  # homes whose folders have changed since the watch began
        self._restart = threading.Event()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._heard = 0.0  # when watchfiles last answered, in running time

    @property
    def trouble(self) -> str:
        """Why we cannot watch, so that the caller must poll."""
        if self._thread and not self._trouble and running_time() - self._heard > DEAF_AFTER:
            return "file events have stopped"
        return self._trouble

    def start(self) -> None:
        self._heard = running_time()
        self._thread = background.keep_running("following file events", self._run, self._closed)

    def close(self) -> None:
        self._closed.set()
        self._restart.set()
        if self._thread:
            self._thread.join(2)  # the interpreter must not exit under watchfiles' native code

    def want(self, home: str, watched: dict[str, set[str]]) -> None:
        wanted: dict[str, set[str]] = {}
        for named, names in watched.items():
            # macOS reports an event by its resolved path. One that we already watch has been resolved.
            folder = named if named in self._watching else os.path.realpath(named)
            # A folder that is yet to be made, or opened to us, is announced by its parent.
            while folder not in self._watching and not _watchable(folder) and folder not in ("", "/"):
                folder, name = os.path.split(folder)
                names = {name}
            wanted.setdefault(folder, set()).update(names)
        if odd := [folder for folder in wanted if storable(folder) != folder]:  # watchfiles takes only UTF-8
            wanted = {folder: names for folder, names in wanted.items() if folder not in odd}
            self.unwatched.add(home)
        else:
            self.unwatched.discard(home)
        with self._lock:
            if wanted != self._wanted.get(home):
                self._wanted[home] = wanted
                for folder in wanted.keys() & self._watching.keys():
                    self._watching[folder] = self._watching[folder] | {home: tuple(wanted[folder])}
                if wanted.keys() - self._watching.keys():
                    self._unsettled.add(home)
                    self._restart.set()

    def _choose_folders(self) -> set[str]:
        """For a new watch. Returns the homes that must be looked at once it is on."""
        with self._lock:
            self._restart.clear()
            unsettled = self._unsettled
            self._unsettled = set()
            self._watching = {}
            for home, wanted in self._wanted.items():
                for folder, names in wanted.items():
                    self._watching.setdefault(folder, {})[home] = tuple(names)
            gone = [folder for folder in self._watching if not _watchable(folder)]
            for folder in gone:
                unsettled.update(self._watching.pop(folder))
        return unsettled

    def _run(self) -> None:
        from watchfiles import watch

        while not self._closed.is_set():
            unsettled = self._choose_folders()
            try:
                for events in watch(
                    *self._watching,
                    watch_filter=None,
                    debounce=GATHER_MS,
                    step=STEP_MS,
                    stop_event=self._restart,
                    rust_timeout=400,
                    yield_on_timeout=True,
                    recursive=False,
                    ignore_permission_denied=False,  # True ignores every error, a used-up limit among them
                ):
                    self._trouble = ""
                    self._heard = running_time()
                    if events or unsettled:  # those may have changed before the watch was on
                        self._changed(unsettled | self._homes_of([path for _, path in events]))
                        unsettled = set()
            except (FileNotFoundError, PermissionError):  # a folder went while the watch was being set
                pass
            except Exception as error:  # watchfiles raises its own, and several kinds of OSError
                limit = "limit" in str(error).lower() or "too many" in str(error).lower()
                self._trouble = "the inotify limit is used up" if limit else "file events are not available"
                self._closed.wait(30 if limit else 5)
                unsettled = set(self._wanted)  # whatever changed in the meantime was missed
            with self._lock:
                self._unsettled |= unsettled
            self._closed.wait(0.2)

    def _homes_of(self, paths: list[str]) -> set[str]:
        homes: set[str] = set()
        for path in paths:
            folder, _, name = path.rpartition("/")
            homes.update(
                home for home, names in self._watching.get(folder or "/", {}).items() if name.startswith(names)
            )
            if path in self._watching:  # the folder itself was removed, replaced or made unreadable
                with self._lock:
                    self._unsettled.update(self._watching[path])
                    self._restart.set()
        return homes
