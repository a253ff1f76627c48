"""`loop hook`, as the client runs it at every turn of every session. It loads neither click nor the model."""

import os
import sys
import time
from collections.abc import Callable

from console.config.declared_home import declared_home
from console.host.small_files import as_object
from console.loop.hook_table import HOOKS, HookCall, Row
from console.loop.session_start import record_start


def answer_hook(find_home: Callable[[], str], *, home_is_named: bool) -> int:
    """Reads the hook's JSON, runs the rows of its event, and returns the exit code. Raises ValueError on bad input."""
    payload = as_object(sys.stdin.buffer.read())
    if not payload:
        raise ValueError("its input is not a JSON object")
    record_start(payload)
    call = HookCall(payload, time.time(), find_home, named=home_is_named)
    codes = [_run(row, call) for row in HOOKS if row.event == payload.get("hook_event_name")]
    return max(codes, default=0)


def _run(row: Row, call: HookCall) -> int:
    module, _, function = row.answer.partition(":")
    try:
        __import__(module)
        return getattr(sys.modules[module], function)(call) or 0
    except Exception as error:  # a fault of ours blocks no agent
        _complain(error)
        return 0


def _complain(error: Exception) -> None:
    print(f"engram-console: the hook did nothing: {error}", file=sys.stderr)


def answer_quickly(options: list[str]) -> int | None:
    """The exit code. None, with nothing read, if the options call for the whole command."""
    match options:
        case []:
            named = None
        case ["--home", path]:
            named = path
        case [option] if option.startswith("--home="):
            named = option.removeprefix("--home=")
        case _:
            return None
    try:
        return answer_hook(lambda: own_home(named), home_is_named=bool(named))
    except Exception as error:
        _complain(error)
        return 0


def own_home(given: str | None) -> str:
    """The home that a `loop` command works on. Root becomes that home's owner. Raises Refusal."""
    named = os.path.expanduser(os.environ.get("ENGRAM_HOME", ""))
    if not given and named and not named.startswith("/"):
        from console.model.base import Refusal

        raise Refusal("$ENGRAM_HOME must be an absolute path")
    home = os.path.abspath(os.path.expanduser(given or named or declared_home(os.path.expanduser("~"))))
    if os.geteuid() == 0 and os.path.isdir(home) and os.stat(home).st_uid:
        from console.probe.owner import become_owner

        become_owner(home)
    return home
