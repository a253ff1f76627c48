"""Waiting, inside an action, for what it did to show."""

import time
from collections.abc import Callable
from typing import TypeVar

from console.actions.context import ActionContext

T = TypeVar("T")


def wait_for(context: ActionContext, found: Callable[[], T], seconds: float) -> T:
    """The first true answer, or the last false one. Its progress keeps a distant console waiting."""
    began = time.monotonic()
    while True:
        answer = found()
        waited = time.monotonic() - began
        if answer or waited >= seconds:
            return answer
        if waited > 1:
            context.progress(waited / seconds)
        time.sleep(min(0.05 + waited / 10, 0.5))
