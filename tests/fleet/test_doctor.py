import re
from pathlib import Path

import pytest

from console.fleet.doctor import TESTED
from tests.builders import PROGRAM, configure, install, run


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
