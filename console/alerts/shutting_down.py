"""What a watcher notes as it is stopped, so that the next one can resume the loops that a shutdown ended."""

import signal
from functools import partial

from console.fleet.fleet import Fleet
from console.host.boots import is_going_down, this_boot
from console.judge.shutdown import with_sign_of_shutdown


def _may_be_a_shutdown(stop_signals: list[int]) -> bool:
    going_down = is_going_down()
    if going_down is None:
        return signal.SIGTERM in stop_signals  # Ctrl+C and a closed terminal send others
    return going_down


def note_shutdown(fleet: Fleet, stop_signals: list[int]) -> None:
    now = fleet.now()
    here = [status for status in fleet.statuses() if status.seen.boot == this_boot()]
    mended = [status for status in here if fleet.settings_of(status).auto_revive]
    if fleet.read_only or not mended or not _may_be_a_shutdown(stop_signals):
        return
    for status in mended:
        fleet.amend(status.key, partial(with_sign_of_shutdown, seen=status.seen, now=now))
