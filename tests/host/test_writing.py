import os
import resource
import shutil
import stat
import subprocess
import sys

import pytest

from console.host import writing
from console.model.base import Refusal
from tests.builders import PROGRAM, Aspirations, tree


def test_a_write_keeps_the_files_mode_and_acl(tmp_path):
    (path := tmp_path / "file").write_text("old")
    path.chmod(0o640)
    has_acl = shutil.which("setfacl") and subprocess.run(["setfacl", "-m", "u:12345:r", path]).returncode == 0
    writing.write(str(path), b"new")
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert not has_acl or "user:12345:r--" in subprocess.getoutput(f"getfacl {path}")


def test_a_write_never_follows_a_link(tmp_path):
    (target := tmp_path / "target").write_text("keep")
    (link := tmp_path / "link").symlink_to(target)
    for write in (writing.write, writing.append):
        with pytest.raises(Refusal, match="symbolic link"):
            write(str(link), b"new")
    assert target.read_text() == "keep"


def deed(name, ada, tmp_path):
    """Lays an agent out, and returns the arguments of an action on it."""
    if name == "stop":
        Aspirations(ada).active(-30, -30)
    else:
        ada.healthy()
        ada.write("presence-mode.json", {"mode": "auto"})
        ada.write("loop-adjustment.json", {"regime": "intake_heavy", "expires_at": ada.iso(-1)})
    if name == "undo":
        ada.run("end", "--yes")
    (debt := tmp_path / "debt.json").write_text('{"deferred_evidence": 900}')
    arguments = {
        "mode": "mode user",
        "end": "end --yes",
        "stop": "end --yes",
        "undo": "end --undo",
        "set": "loop set cycle 2",
    }
    return [*(arguments | {"steward": f"steward once --debt {debt}"})[name].split(), "--home", str(ada.target)]


DEEDS = ["mode", "end", "undo", "steward", "stop", "set"]


@pytest.mark.parametrize("name", DEEDS)
def test_on_a_full_disk_an_action_is_refused_and_changes_nothing(ada, tmp_path, name):
    arguments, before = deed(name, ada, tmp_path), tree(ada.login)
    done = subprocess.run(
        [PROGRAM, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5)),  # every write now fails part-way
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert tree(ada.login) == before


KILLED_AT = """
import os, sys
from console.cli import main
left = int(sys.argv.pop(1))
def audit(event, arguments):
    global left
    creates = event == "open" and arguments[2] & os.O_CREAT
    changes = creates or event in ("os.rename", "os.link", "os.remove", "os.chmod", "os.utime")
    if changes and "__pycache__" not in str(arguments) and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(audit)
main()
"""


@pytest.mark.parametrize("name", DEEDS)
@pytest.mark.slow
def test_kill_9_at_any_step_leaves_each_file_old_or_new_and_never_half(agents, tmp_path, name):
    for step in range(30):
        ada = agents(f"ada{step}")
        arguments, before = deed(name, ada, tmp_path), tree(ada.login)
        done = subprocess.run([sys.executable, "-c", KILLED_AT, str(step), *arguments], capture_output=True)
        for path, data in tree(ada.login).items():
            if data and data != before.get(path) and not path.name.endswith(".tmp"):
                assert data.endswith((b"}", b"}\n", b"assistant\n")), path
        if name == "end" and not (ada.home / "loop-mode.json").exists():
            assert ada.run("end", "--undo").returncode == 0
            assert tree(ada.login) == before
        if done.returncode == 0:
            break
    assert 0 < step < 29


def test_a_stop_whose_second_file_fails_takes_back_the_first(ada):
    aspirations = Aspirations(ada).active(-30, -30)
    os.symlink("nowhere", aspirations.folder / "stop-requested")
    assert ada.run("end", "--yes").returncode == 1
    assert not (aspirations.folder / "stop-target-mode").exists()
