import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.builders import PROGRAM, configure, install, run


@pytest.fixture
def two(agents):
    ada, wren = agents("ada"), agents("wren")
    ada.healthy()
    wren.healthy()
    configure(f'[[agents]]\nhome = "{ada.home}"\n[[agents]]\nhome = "{wren.home}"\n')
    return ada, wren


def test_a_command_with_no_other_argument_takes_an_agents_name(two):
    assert json.loads(run("triage", "wren", "--json").stdout)["name"] == "wren"
    assert run("mode", "user", "ada").returncode == 0
    assert [(each.home / "presence-mode.json").exists() for each in two] == [True, False]


def test_a_name_that_nobody_has_acts_on_nobody(two):
    done = run("end", "--yes", "adda")
    assert done.returncode == 1
    assert "no agent is called adda" in done.stderr
    assert all((each.home / "loop-mode.json").exists() for each in two)


def test_a_mistyped_command_gets_a_suggestion():
    done = run("traige")
    assert done.returncode == 2
    assert "'triage'" in done.stderr


def completed(line):
    """What bash offers at the end of a line, set up as the docs say."""
    page = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    set_up = re.search(r"`(eval .*bash_source.*)`", page)[1]
    script = f"""{set_up}; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _engram_console_completion engram-console; printf '%s\\n' "${{COMPREPLY[@]}}" """
    environment = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    words = ["engram-console", *line.split(" ")]
    return subprocess.check_output(["bash", "-c", script, "bash", *words], env=environment, text=True).split()


def test_the_shell_completes_commands_and_agents_and_connects_to_nobody(two):
    install("ssh.py", "ssh")
    assert run("agents", "add", "willow", "--host", "far").returncode == 0
    assert completed("tri") == ["triage"]
    assert completed("triage ") == ["ada", "willow", "wren"]
    assert completed("mode user --agent w") == ["willow", "wren"]
    assert not (Path.home() / "connections").exists()


def test_the_shell_completes_the_demos_scenarios():
    assert completed("demo fl") == ["fleet"]
