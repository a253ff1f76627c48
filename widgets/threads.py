"""Running what blocks, off the screen's thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def off_thread(call: Callable[[], T], *, finish: bool = False) -> T:
    """With `finish` the program waits for it on the way out, as it must for a write; a long read is just dropped."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=not finish).start()
    return await asyncio.wrap_future(future)
