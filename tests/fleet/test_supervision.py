"""A fault in each background task in turn. The tasks are found in the source, so a new one is tried too."""

import json
import re
import sys
from pathlib import Path

import pytest

from console.config.settings import state_folder
from tests.builders import STANDINS, configure, eventually, install

ROOT = Path(__file__).parents[2]
SOURCES = [*ROOT.glob("console/**/*.py"), *ROOT.glob("widgets/**/*.py")]
_STARTS = r"threading\.(Thread|Timer)\(|from threading import|Executor\("


def tasks_in(*places):
    texts = [path.read_text() for path in SOURCES if str(path.relative_to(ROOT)).startswith(places)]
    return sorted({name for text in texts for name in re.findall(r'keep_running\(\s*"([^"]+)"', text)})


OF_THE_SCREEN = tasks_in("widgets", "console/fleet/feed.py")
OF_THE_DEMO = tasks_in("console/demo")
OF_A_WATCHER = sorted(set(tasks_in("console")) - {*OF_THE_SCREEN, *OF_THE_DEMO})
OF_LOOKING = tasks_in("console/probe", "console/fleet/fleet.py")


class Faulty:
    """Two well agents, ada here and wren behind a probe, and a program that has a fault at both ends."""

    def __init__(self, agents, folder, task, fault):
        self.record = folder / "struck"
        self.record.mkdir()
        self.program = [sys.executable, str(STANDINS / "injecting.py"), task, fault, str(self.record)]
        ada, wren = agents("ada"), agents("wren")
        self.sessions = [ada.healthy(), wren.healthy()]
        install("ssh.py", "ssh")
        configure(
            f'[[agents]]\nname = "ada"\nhome = "{ada.home}"\n'
            f'[[agents]]\nname = "wren"\nhome = "{wren.home}"\nhost = "build"\nprobe = {json.dumps(self.program)}'
        )

    def kill_both_after_the_fault(self):
        eventually(lambda: any(self.record.iterdir()))
        for session in self.sessions:
            session.kill()


def test_no_thread_is_started_but_through_the_supervisor():
    starters = [path.name for path in SOURCES if re.search(_STARTS, path.read_text())]
    assert starters == ["background.py"]


@pytest.mark.parametrize("task", OF_A_WATCHER)
@pytest.mark.slow
def test_after_an_exception_in_any_task_a_watcher_alerts_the_next_death(agents, spawn, tmp_path, task):
    faulty, alerts = Faulty(agents, tmp_path, task, "raises"), tmp_path / "alerts"
    alerts.touch()
    spawn(*faulty.program, "watch", "--hold", "0", "--exec", f"tee -a {alerts}")
    faulty.kill_both_after_the_fault()
    eventually(lambda: all(word in alerts.read_text() for word in ('"ada"', '"wren"', "process-gone")))


@pytest.mark.parametrize("task", [*OF_THE_SCREEN, "keeping time"])
def test_after_an_exception_the_screen_says_so_and_calls_the_next_death(agents, tmux, tmp_path, task):
    faulty = Faulty(agents, tmp_path, task, "raises")
    pane = tmux.open(*faulty.program)
    faulty.kill_both_after_the_fault()
    tmux.sees(pane, "2 dead")
    tmux.sees(pane, f"failed while {task}")
    assert "RuntimeError: injected" in Path(state_folder(), "errors.log").read_text()


@pytest.mark.parametrize("task", OF_LOOKING)
@pytest.mark.slow
def test_with_any_task_wedged_no_dead_agent_stays_well(agents, spawn, tmp_path, task):
    faulty, metrics = Faulty(agents, tmp_path, task, "wedges"), tmp_path / "metrics"
    spawn(*faulty.program, "watch", "--metrics-file", str(metrics))
    faulty.kill_both_after_the_fault()

    def troubled():
        text = metrics.read_text() if metrics.exists() else ""
        return re.findall(r'agent_verdict_info\{agent="(\w+)".*state="(?:dead|unknown)"', text)

    eventually(lambda: sorted(troubled()) == ["ada", "wren"], seconds=60)
