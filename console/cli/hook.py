"""`loop hook`, as the client runs it at every turn of every session. It loads neither click nor the model."""

import json
import os
import sys
import time
from collections.abc import Callable

from console.config.declared_home import declared_home
from console.host.small_files import as_object
from console.loop.hooks import Hook
from console.loop.session_start import record_start


def answer_hook(find_home: Callable[[], str], *, home_is_named: bool) -> None:
    """Reads the hook's JSON, and prints any answer. `find_home` may give up root, and the environment with it."""
    payload = as_object(sys.stdin.buffer.read())
    if not payload:
        raise ValueError("its input is not a JSON object")
    headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    record_start(payload)
    hook = Hook(find_home(), payload, time.time(), headless=headless)
    hook.take_notes()
    if answer := hook.answer(home_is_named=home_is_named):
        print(json.dumps(answer), flush=True)


def answered_quickly(options: list[str]) -> bool:
    """False, with nothing read, if the options or the home call for the whole command."""
    home = _plain_home(options)
    if home is None:
        return False
    try:
        answer_hook(lambda: home, home_is_named=bool(options))
    except Exception as error:  # a fault of ours blocks no agent
        print(f"engram-console: the hook did nothing: {error}", file=sys.stderr)
    return True


def _plain_home(options: list[str]) -> str | None:
    match options:
        case ["--home", named]:
            home = named
        case []:
            home = os.environ.get("ENGRAM_HOME") or declared_home(os.path.expanduser("~"))
        case _:
            return None
    if not os.path.isabs(home):
        return None
    if os.geteuid() == 0 and os.path.isdir(home) and os.stat(home).st_uid:
        return None
    return os.path.abspath(home)
