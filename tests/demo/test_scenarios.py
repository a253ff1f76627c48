"""Each scenario on a fast clock."""

import os
from pathlib import Path

import pytest

from console.demo.scenarios import SCENARIOS
from console.demo.show import OFF_SCRIPT, Show
from console.fleet.report import gather
from tests.builders import rulings, run, tree


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.slow
def test_every_caption_is_shown_and_what_it_promises_is_true(name, seed):
    shown = []
    with Show(name, seed) as show:
        while show.elapsed < show.beats[-1].at + 2:
            shown += [show.caption] * (show.caption not in shown[-1:])
            assert show.caption != OFF_SCRIPT, (show.elapsed, show.beat.caption, rulings(show.fleet))
            show.advance(show.speed)
    assert shown == [beat.caption for beat in show.beats]
    assert name == "fleet" or 45 <= show.beats[-1].at <= 120


def test_the_default_show_is_mixed_an_hour_old_and_soon_has_a_death():
    with Show(None) as show:
        statuses = show.fleet.statuses()
        assert {status.seen.kind for status in statuses} == {"engram", "codex", "aspirations", "claude"}
        assert not any(status.verdict.state.troubled for status in statuses)
        assert show.world.time - show.status_of("ada").seen.marker.activated > 3600
        show.advance(15 * show.speed)
        assert rulings(show.fleet)["wren"] == "blocked/permission"
        show.advance(15 * show.speed)
        assert rulings(show.fleet)["ada"] == "dead/no-rearm"
    assert not os.path.exists(show.world.root)
    assert tree(Path.home()) == {}


FAULTS = {
    ("moss", "Wake, and forget to re-arm"): "dead/no-rearm",
    ("moss", "Crash (kill -9)"): "dead/process-gone",
    ("moss", "Resume in a new process"): "dead/wake-lost",
    ("moss", "Press Esc at its prompt"): "dead/wake-cancelled",
    ("moss", "Stop at a permission prompt"): "blocked/permission",
    ("moss", "Hang in a tool call"): "stuck/hung-turn",
    ("moss", "Lose its API key"): "blocked/auth",
    ("moss", "Start a wake storm"): "runaway/wake-storm",
    ("moss", "A person types to it"): "suspended",
    ("finch", "Crash its bridge"): "dead/bridge-down",
    ("finch", "Make its wakes fail"): "stuck/bridge-trouble",
    ("alpha", "Crash its runner"): "dead/process-gone",
}


@pytest.mark.parametrize(("name", "fault"), FAULTS)
@pytest.mark.slow
def test_an_injected_fault_gets_its_verdict(name, fault):
    with Show(None) as show:
        show.advance(1500)
        choose = next(run for action, run in show.extension.commands if action.name == "fault")
        choose(show.status_of(name)).choices[fault]()
        seen = {show.advance(100) or rulings(show.fleet)[name] for _ in range(22)}
    assert FAULTS[name, fault] in seen


def test_the_list_and_a_wrong_name():
    assert [row.split()[0] for row in run("demo", "--list").stdout.splitlines()] == list(SCENARIOS)
    assert "did you mean healthy?" in run("demo", "helthy").stderr


def test_every_agent_that_woke_has_spent_tokens():
    with Show(None) as show:
        report = gather(show.fleet, show.fleet.statuses(), show.fleet.now() - 3600)
    assert [
        each.name for each in report.agents if each.usage and each.usage.wakes and not each.usage.tokens.total
    ] == []
