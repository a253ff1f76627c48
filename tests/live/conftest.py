"""Runs the scenarios side by side, each in a process and namespaces of its own."""

import multiprocessing
import os
import signal
import time
from multiprocessing.connection import wait

import pytest
from _pytest.runner import runtestprotocol

pytest.register_assert_rewrite("tests.live.harness")

from tests.live.harness.isolation import run_isolated  # noqa: E402
from tests.live.harness.world import World  # noqa: E402
from tests.signals import let_children_heed_signals  # noqa: E402

let_children_heed_signals()

SCENARIO_SECONDS = 480


@pytest.fixture
def world(request):
    with World(hooks=getattr(request, "param", request.config.option.hooks)) as made:
        yield made


def pytest_addoption(parser):
    cores = len(os.sched_getaffinity(0))
    parser.addoption("--jobs", type=int, default=6 * cores, help="how many scenarios run at once")
    parser.addoption("--hooks", action="store_true", help="install all our hooks, where a scenario does not say")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: waits for a real wake, so it is started first")
    config.addinivalue_line("markers", "both_ways: runs once without our hooks, and once with them")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_ways") and not metafunc.config.option.hooks:
        metafunc.parametrize("world", [False, True], ids=["no-hooks", "hooks"], indirect=True)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call" and "world" in item.funcargs:
        report.sections += item.funcargs["world"].describe()
    return report


def pytest_runtestloop(session):
    if session.testsfailed or session.config.option.collectonly:
        return None
    if os.geteuid() != 0:
        raise pytest.UsageError("the live tests make namespaces, so they need root")
    waiting, running = list(session.items), {}
    while waiting or running:
        while waiting and len(running) < session.config.option.jobs:
            item = waiting.pop(0)
            running[_start(item)] = item
        for pipe in wait(running):
            _report(running.pop(pipe), pipe)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
    return True


def _start(item):
    """Starts a scenario, and returns the pipe that its reports will come through."""
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)

    def scenario():
        time.tzset()
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {SCENARIO_SECONDS} s"))
        signal.alarm(SCENARIO_SECONDS)
        reports = runtestprotocol(item, log=False)
        theirs.send([item.ihook.pytest_report_to_serializable(config=item.config, report=each) for each in reports])

    forking.Process(target=run_isolated, args=[scenario], daemon=True).start()
    theirs.close()
    return ours


def _report(item, pipe):
    hooks = item.ihook
    with pipe:
        try:
            reports = [hooks.pytest_report_from_serializable(config=item.config, data=each) for each in pipe.recv()]
        except EOFError:
            why = "its process ended with no result; see stderr"
            reports = [pytest.TestReport(item.nodeid, item.location, {}, "failed", why, "call")]
    hooks.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in reports:
        hooks.pytest_runtest_logreport(report=report)
    hooks.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
