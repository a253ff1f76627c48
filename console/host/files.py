"""Reading files that someone else writes, and that may be anything: half written, huge, a FIFO."""

import errno
import json
import math
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from console.model.base import Problem, Refusal, Status
from console.model.text import safe_line

MEGABYTE = 1 << 20
SMALL_FILE = 4 * MEGABYTE
# No control characters. U+DC80 to U+DCFF are how Python spells the bytes of a name that is not UTF-8.
_PATH = re.compile("/[^\x00-\x1f\x7f-\x9f\ud800-\udc7f\udd00-\udfff]*")

T = TypeVar("T")
Document = dict[str, Any]


class Found(NamedTuple, Generic[T]):
    status: Status
    value: T | None = None
    written: float | None = None
    why: str = ""
    stamp: int = 0  # differs for each write, whatever the file's time was set to


class OutOfResources(Refusal):
    """We have no descriptor or memory to ask with. It says nothing of the file, so no handler of OSError takes it."""


def raise_if_out_of_resources(error: Exception) -> None:
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise OutOfResources(f"no file can be read just now: {reason(error)}") from None


@contextmanager
def opened(path: str) -> Iterator[tuple[int, os.stat_result]]:
    """A descriptor on a regular file. Raises OSError for anything else, and never waits on a FIFO."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            info = os.fstat(descriptor)
            if not stat.S_ISREG(info.st_mode):
                raise OSError(0, "not a regular file")
            yield descriptor, info
        finally:
            os.close(descriptor)
    except OSError as error:
        raise_if_out_of_resources(error)
        raise


def reason(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    return safe_line(text[:1].lower() + text[1:])


def failure(error: Exception) -> Status:
    """What an error says of a file. Raises OutOfResources if it says nothing of it: the whole look is then void."""
    raise_if_out_of_resources(error)
    return Status.ABSENT if isinstance(error, FileNotFoundError | NotADirectoryError) else Status.UNREADABLE


def read(path: str, parse: Callable[[bytes], T], limit: int = SMALL_FILE) -> Found[T]:
    """A whole file through `parse`, which raises ValueError to say what is wrong with it."""
    try:
        with opened(path) as (descriptor, info):
            if info.st_size > limit:
                return Found(Status.INVALID, None, info.st_mtime, f"larger than the limit of {limit:,} bytes")
            data = os.read(descriptor, info.st_size + 4096)
    except (OSError, ValueError) as error:
        return Found(failure(error), why=reason(error))
    try:
        return Found(Status.PRESENT, parse(data), info.st_mtime, stamp=info.st_ctime_ns)
    except ValueError as error:
        return Found(Status.INVALID, None, info.st_mtime, safe_line(str(error)))
    except RecursionError:
        return Found(Status.INVALID, None, info.st_mtime, "nested too deeply")


def saved_text(data: bytes) -> str:
    """Text as an editor may have saved it: UTF-8 or UTF-16, with a byte-order mark or none."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise ValueError("neither UTF-8 nor UTF-16 text") from None


def json_object(text: str) -> Document:
    if not text.strip():
        raise ValueError("empty")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON (line {error.lineno}, column {error.colno}: {error.msg})") from None
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    return document


def strict_json(data: bytes) -> Document:
    """A JSON object as ENGRAM and the client read one: plain UTF-8 and nothing else."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8-sig":
        raise ValueError("saved with a byte-order mark, where only plain UTF-8 is read")
    if encoding != "utf-8":
        raise ValueError(f"saved as {encoding[:6].upper()}, where only plain UTF-8 is read")
    try:
        return json_object(data.decode())
    except UnicodeError:
        raise ValueError("not UTF-8 text") from None


def as_dict(value: object) -> Document:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def path_in(document: Document | None, key: str) -> str:
    """An absolute path from a foreign file, or nothing."""
    path = (document or {}).get(key)
    return path if isinstance(path, str) and _PATH.fullmatch(path) else ""


def as_int(value: object, least: int = 1) -> int | None:
    """A foreign integer of at least `least`. Booleans, floats and strings are not one."""
    return value if type(value) is int and least <= value < 1 << 53 else None


class Look:
    """One pass over a home. It keeps what could not be read, and what must be watched to keep the result true."""

    def __init__(self, now: float, *, shallow: bool = False) -> None:
        self.now = now
        self.shallow = shallow  # read no more than the verdict needs
        self.problems: list[Problem] = []
        self.watched: dict[str, set[str]] = {}  # folder -> how the names that matter begin
        self.processes: dict[int, str] = {}  # pid -> start time
        self.stopped: dict[int, bool] = {}  # pid -> whether it was stopped, where that matters
        self.good_for = math.inf  # seconds

    def expire_in(self, seconds: float) -> None:
        """Something that was seen can change with no file or process to show it."""
        self.good_for = min(self.good_for, seconds)

    def watch(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        self.watched.setdefault(folder or "/", set()).add(name)

    def note(self, path: str, status: Status, why: str) -> None:
        if status in (Status.INVALID, Status.UNREADABLE):
            self.problems.append(Problem(safe_line(path, 1000), status, why))

    def read(self, path: str, parse: Callable[[bytes], T], limit: int = SMALL_FILE) -> Found[T]:
        self.watch(path)
        found = read(path, parse, limit)
        self.note(path, found.status, found.why)
        return found

    def json(self, path: str) -> Found[Document]:
        return self.read(path, strict_json)

    def text(self, path: str) -> str:
        """A one-line file, trimmed. Empty if there is none."""
        return (self.read(path, saved_text).value or "").strip()

    def written(self, path: str) -> float | None:
        self.watch(path)
        try:
            return os.stat(path).st_mtime
        except (OSError, ValueError) as error:
            self.note(path, failure(error), reason(error))
            return None

    def names(self, folder: str, *prefixes: str) -> Found[list[str]]:
        """The names in a folder that begin with one of the prefixes; all of them if none is given."""
        prefixes = prefixes or ("",)
        self.watched.setdefault(folder, set()).update(prefixes)
        try:
            return Found(Status.PRESENT, sorted(name for name in os.listdir(folder) if name.startswith(prefixes)))
        except (OSError, ValueError) as error:
            self.note(folder, failure(error), reason(error))
            return Found(failure(error), why=reason(error))

    def take_problems(self) -> tuple[Problem, ...]:
        problems = tuple(dict.fromkeys(self.problems))
        self.problems = []
        return problems[:50]
