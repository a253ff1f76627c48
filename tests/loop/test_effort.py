"""A command that we do not know is work."""

import pytest

from console.sources.claude.transcript.effort import command_only_looks


@pytest.mark.parametrize(
    "command",
    [
        "cat notes",
        "git status 2>&1 | head",
        "cd /work && ls -l >/dev/null; date",
        "grep 'a > b; make' log 2>/dev/null",
        "/bin/ls\npwd",
        "/opt/bin/engram-console loop enter",
    ],
)
def test_a_command_that_is_known_to_change_nothing_only_looks(command):
    assert command_only_looks(command)


@pytest.mark.parametrize(
    "command",
    [
        "./test.sh",
        "./test",
        "scripts/ls",
        "test-all",
        'echo "$(make deploy)"',
        "echo `make deploy`",
        "cat <(make deploy)",
        "echo done > report",
        "echo done >/dev/null.txt",
        "ls # then\nmake",
        "ls & make",
        "git push",
        "git diff-and-push",
        'echo "open',
    ],
)
def test_any_other_command_is_work(command):
    assert not command_only_looks(command)
