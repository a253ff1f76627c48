"""A secret is planted in every text that an agent of any kind wrote, and is looked for in all that we put out."""

import json
import time
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from console.config.settings import state_folder
from console.demo.goals import GoalAgent
from console.demo.runs import RunAgent
from console.demo.scenarios import SCENARIOS
from console.demo.show import Show
from console.kinds.registry import KINDS
from console.model.action import Peek, ReadRecord, ReadTurns, Recall, Recount
from console.model.settings import Target
from console.probe.interface import Order
from console.probe.reader import HomeReader
from tests.builders import PROGRAM, configure, eventually, fleet_of, run
from tests.codex_home import CodexHome

SECRET = "Vb3nope9Kd"
LEAK = f"--token {SECRET}"
FREE_TEXT = {"topic", "state", "reason", "description", "prompt", "command", "text", "detail", "name", "customTitle"}


def planted(value, key=""):
    """Any string with a space in it is someone's own words, whatever its key."""
    if isinstance(value, dict):
        is_call = "input" in value or "arguments" in value  # its name is a tool's
        return {name: item if is_call and name == "name" else planted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [planted(item, key) for item in value]
    if isinstance(value, str) and key != "cron" and not value.startswith("{") and (" " in value or key in FREE_TEXT):
        return f"{value} {LEAK}"
    return value


def plant_in(folder):
    for path in Path(folder).rglob("*"):
        if path.suffix == ".jsonl":
            rows = [planted(json.loads(row)) for row in path.read_text().splitlines()]
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        elif path.suffix == ".json":
            path.write_text(json.dumps(planted(json.loads(path.read_text()))))
        elif path.suffix == ".yaml":
            path.write_text(json.dumps(planted(yaml.safe_load(path.read_text()))))


def with_more_kinds(stage):
    stage.cast(GoalAgent(stage.world, "shards", 400))
    stage.cast(RunAgent(stage.world, "nightly", 600))
    return SCENARIOS["fleet"].write(stage)


def ralph_home(ada):
    folder = ada.login / "work"
    ada.write(folder / ".claude/ralph-loop.local.md", f"---\niteration: 2\nsession_id: 5e55\n---\nDeploy with {LEAK}")
    session = ada.session(in_engram=False, name="5e55")
    session.scribe._cwd = str(folder)
    session.typed(-3000, f"/ralph-loop Deploy with {LEAK}").live("busy")
    return str(ada.client)


@pytest.fixture(scope="module")
def show():
    """The demo has loops of most kinds, in most states."""
    scenarios = {"all": SCENARIOS["fleet"]._replace(write=with_more_kinds)}
    with patch.dict(SCENARIOS, scenarios), Show("all", at=int(time.time()) - 300) as running:
        running.advance(300)
        running.fleet.close()
        for player in running.stage.players:
            plant_in(Path(running.world.root, player.name))
        yield running


def homes_in(show):
    return sorted({player.settings.home for player in show.stage.players})


def test_nothing_that_leaves_an_agents_side_has_it(show, ada):
    codex = CodexHome(ada).goal("blocked", objective=f"Deploy with {LEAK}")
    codex.began(-60).called(-55, f"deploy {LEAK}").failed(-50, message=f"Bad {LEAK}")
    kinds_with_a_mask = set()
    for home in (*homes_in(show), str(codex.path), ralph_home(ada)):
        reader = HomeReader(Target(home, metered=True), show.world.host)
        for seen in reader.look():
            requests = [Recall(), Recount(0), Peek()]
            if seen.session:
                requests.append(ReadRecord(seen.session.path, 0))
            outcomes = [reader.perform(Order(seen.member, request), lambda _: None) for request in requests]
            turns = reader.recent_turns(seen.member, ReadTurns(40, 200))
            assert SECRET not in repr((seen, reader.sessions, outcomes, turns))
            if "[masked]" in repr(seen):
                kinds_with_a_mask.add(seen.kind)
    assert kinds_with_a_mask == set(KINDS)


@pytest.mark.parametrize(
    "command", ["status", "status --json", "report", "report --json", "report --markdown", "doctor"]
)
@pytest.mark.slow
def test_no_command_about_the_fleet_prints_it(show, command):
    done = run(*command.split(), *(f"--home={home}" for home in homes_in(show)))
    assert "moss" in done.stdout
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["triage", "triage --json", "triage --markdown", "peek", "peek --json"])
@pytest.mark.slow
def test_no_command_about_one_agent_prints_it(ada, command):
    ada.forgetful()
    plant_in(ada.login)
    done = ada.run(*command.split())
    assert "--token [masked]" in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_the_watcher_neither_sends_nor_stores_it(show, ada, spawn, tmp_path):
    ada.forgetful()
    plant_in(ada.login)
    alerts, metrics, log = tmp_path / "alerts", tmp_path / "metrics.prom", tmp_path / "log"
    alerts.touch()
    homes = [f"--home={home}" for home in (ada.home, *homes_in(show))]
    with log.open("w") as output:
        options = ["--hold=0", f"--exec=tee -a {alerts}", f"--metrics-file={metrics}"]
        watcher = spawn(PROGRAM, "watch", *homes, *options, stdout=output, stderr=output)
    eventually(lambda: "Back soon. --token [masked]" in alerts.read_text() and metrics.exists())
    watcher.terminate()
    watcher.wait(60)
    files = [alerts, metrics, log, *(path for path in Path(state_folder()).rglob("*") if path.is_file())]
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == []


def test_an_action_works_on_the_original(ada):
    ada.healthy()
    ada.marker(state=f"deploy {LEAK}")
    before = (ada.home / "loop-mode.json").read_bytes()
    ada.run("end", "--yes")
    assert not (ada.home / "loop-mode.json").exists()
    ada.run("end", "--undo")
    assert (ada.home / "loop-mode.json").read_bytes() == before


def test_what_the_forum_says_is_masked_too(ada, server):
    ada.healthy()
    configure(f'forum = {{ url = "{server.url}" }}')
    server.replies["/api/agents/board"] = (200, {"board": [{"name": "ada", "state": "working", "activity": LEAK}]})
    server.replies["/api/projects?active_only=true"] = (200, {"projects": [{"title": LEAK, "turn": "ada"}]})
    with fleet_of(ada) as fleet:
        eventually(lambda: fleet.forum.board.batons)
        assert SECRET not in repr(fleet.forum.board)
