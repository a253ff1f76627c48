"""Work that blocks runs off the screen's thread, and work that fails costs only itself, and is shown."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from console.host import background

T = TypeVar("T")

_writes: set[Future[Any]] = set()


async def off_thread(doing: str, call: Callable[[], T], *, writes: bool = False) -> T:
    """`doing` completes "failed while …". On the way out the program waits for a write; a long read is just dropped."""
    future = background.run_once(doing, call)
    if writes:
        _writes.add(future)
        future.add_done_callback(_writes.discard)
    return await asyncio.shield(asyncio.wrap_future(future))


def finish_writes() -> None:
    """For when the screen has closed."""
    wait(_writes.copy())


@contextmanager
def contained(doing: str) -> Iterator[None]:
    """A fault inside ends the block, and is among the `failures`."""
    try:
        yield
    except Exception as error:
        background.note_failure(doing, error)


def failures() -> list[str]:
    return background.failures()
