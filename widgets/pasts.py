"""The recent past of each row in sight, which is read again whenever its verdict or its turn changes."""

from functools import partial

from console.model.status import AgentStatus
from widgets.context import ScreenContext
from widgets.tasks import off_thread


def ask_for_pasts(context: ScreenContext, statuses: list[AgentStatus]) -> None:
    """Each probe is asked one question at a time, so that a slow host holds up no other."""
    pasts = context.fleet.pasts
    by_probe: dict[str, list[AgentStatus]] = {}
    for status in statuses:
        if pasts.is_stale(status):
            by_probe.setdefault(status.host, []).append(status)
    for probe, stale in by_probe.items():
        refresh = partial(off_thread, "reading agents' pasts", partial(pasts.refresh, stale))
        context.start("reading agents' pasts", refresh, about=probe)
