"""Choosing how the watcher is kept running on this host, and seeing that it does run."""

import os
from contextlib import closing

from console.config.settings import state_folder
from console.host.patience import comes_true
from console.host.processes import Processes
from console.journal.alert_store import AlertStore, is_live, store_path
from console.model.base import Refusal
from console.setup.services.detached import Detached
from console.setup.services.launchd import Launchd
from console.setup.services.service import Service
from console.setup.services.systemd import Systemd

_START_WAIT = 45


def best_service() -> Service:
    if Systemd.is_available():
        return Systemd()
    if Launchd.is_available():
        return Launchd()
    return Detached()


def installed_services() -> list[Service]:
    services: list[Service] = [Systemd(), Launchd(), Detached()]
    return [service for service in services if service.is_installed()]


def running_watchers() -> set[int]:
    """The pids of those that show themselves in the alert store."""
    if not os.path.exists(store_path(state_folder())):
        return set()
    try:
        with closing(AlertStore(state_folder())) as store:
            watchers = store.read().watchers.values()
    except Refusal:
        return set()
    processes = Processes()
    return {watcher.pid for watcher in watchers if is_live(watcher, processes)}


def start(service: Service) -> list[str]:
    """A service takes the place of a detached watcher. Raises Refusal unless the watcher is then seen to work."""
    if not isinstance(service, Detached):
        Detached().remove()
    before = running_watchers()
    said = service.start()
    if not comes_true(lambda: running_watchers() - before, _START_WAIT):
        raise Refusal(f"it was started, but showed no sign of life in {_START_WAIT} s; read {service.where_to_read()}")
    return said
