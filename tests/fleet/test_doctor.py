import re
from pathlib import Path

import pytest

from console.doctor.abilities import TESTED
from tests.builders import PROGRAM, configure, eventually, install, run


@pytest.mark.parametrize(
    ("version", "named"), [("2.1.30", True), ("2.1.293", False), ("2.1.358", False), ("2.2.0", True)]
)
def test_a_client_outside_the_tested_range_is_named_and_is_nothing_to_mend(ada, version, named):
    ada.healthy().live(version=version)
    assert (f"– client: Claude Code {version} is outside" in ada.run("doctor").stdout) == named


def test_the_tested_range_is_what_the_live_tests_run():
    pins = dict(re.findall(r"(\w+)_VERSION \?= (\S+)", (Path(__file__).parents[2] / "Makefile").read_text()))
    assert TESTED["Claude Code"] == (pins["OLD_CLAUDE"], pins["CLAUDE"])
    assert TESTED["Codex"] == (pins["CODEX"], pins["CODEX"])


def test_ssh_is_blamed_only_when_it_does_not_get_in():
    install("ssh.py", "ssh")
    configure('[[agents]]\nhost = "down"')
    assert "ssh down true" in run("doctor").stdout
    configure('[[agents]]\nhost = "up"\nprobe = ["/ssh: Host key"]')
    assert "ssh up true" not in run("doctor").stdout


def test_a_tilde_in_probe_is_the_remote_home(ada):
    install("ssh.py", "ssh")
    ada.healthy()
    (folder := Path.home() / "my $bin").mkdir()
    (folder / "engram-console").symlink_to(PROGRAM)
    configure(f'[[agents]]\nhost = "up"\nhome = "{ada.home}"\nprobe = ["~/my $bin/engram-console"]')
    assert "1 well" in run("status", "--line").stdout


def noes(agent, *options):
    """Each no of the night's checks, all of which must come with a fix."""
    rows = agent.run("doctor", *options).stdout.splitlines()
    found = [number for number, row in enumerate(rows) if row.startswith("    ✗")]
    assert all(rows[number + 1].startswith("      fix: ") for number in found)
    return "\n".join(rows[number] for number in found)


def test_each_thing_that_would_spoil_the_night_is_named_with_its_fix(ada):
    ada.marker(end_at=ada.iso(7200))
    ada.session().looping(-60, due=840).cron(-50, "7 * * * *", "Poll.", 600, maxAgeMs=3_600_000).ended(-49).live()
    ada.write("presence-mode.json", {"mode": "auto", "expires_at": ada.iso(1800)})
    said = noes(ada, "--until", "8h")
    for words in ("no watcher", "no alert channel", "could not be revived", "no Stop hook", "cron job", "override"):
        assert words in said
    assert "its loop ends at" in said
    assert "its loop ends at" not in noes(ada, "--until", "1h")
    assert ada.run("doctor").returncode == 0
    assert ada.run("doctor", "--strict").returncode == 1


def test_a_watcher_a_tested_channel_and_the_hook_each_take_their_no_away(ada, spawn, monkeypatch):
    ada.healthy()
    spawn(PROGRAM, "watch", "--exec", "true", "--home", ada.home)
    eventually(lambda: "no watcher" not in noes(ada))
    assert "has been tested" in noes(ada)
    assert run("watch", "--test", "--exec", "true").returncode == 0
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ada.client))
    assert run("loop", "hook", "--install").returncode == 0
    said = noes(ada)
    assert "channel" not in said
    assert "Stop hook" not in said


def test_a_mistyped_theme_is_caught(ada):
    ada.healthy()
    configure('theme = "nrod"')
    done = ada.run("doctor")
    assert done.returncode == 1
    assert "nord" in done.stdout


def test_a_loop_with_no_transcript_is_not_told_to_set_launch(ada):
    ada.marker()
    assert re.search(r"could not be resumed: its transcript.*\n.*start its client", ada.run("doctor").stdout)
