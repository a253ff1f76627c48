"""A fleet under a stopped clock, for snapshots and pilots."""

from contextlib import ExitStack

import pytest

from console.host import background
from console.host.panes import Panes
from tests.builders import fleet_of
from widgets.app import ConsoleApp

NOW = 1_793_694_735  # 2026-11-03 08:32:15 UTC


@pytest.fixture(autouse=True)
def no_earlier_failures(monkeypatch):
    monkeypatch.setattr(background, "_failures", {})


@pytest.fixture(autouse=True)
def clients_pass_for_panes(monkeypatch):
    """Only then does the screen offer the keys that reach a client."""
    monkeypatch.setattr(Panes, "holds", lambda *_: True)


@pytest.fixture
def cast(agents):
    return lambda folder, **options: agents(folder, now=NOW, **options)


@pytest.fixture
def ada(cast):
    return cast("ada")


@pytest.fixture
def console():
    """Makes the app for some agents."""
    with ExitStack() as stack:

        def make(*agents, **options):
            fleet = stack.enter_context(fleet_of(*agents, now=lambda: NOW, **options))
            fleet.step()
            return ConsoleApp(fleet)

        yield make
