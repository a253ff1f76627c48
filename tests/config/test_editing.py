import codecs
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.config.settings import load_settings
from tests.builders import configure, run

TABLES = """# Our fleet, café edition
theme = "nord"  # easy on the eyes

[[agents]]  # the first
name = "ada"
home = "/srv/a#1"  # moved in May
probe = [
  "/opt/x",  # shared
]
[agents.steward]
dir = "/srv/steward"

# About wren
[[agents]]
name = "wren"
home = "/srv/wren"

# Who is paged
[alerts]
hold = "5m"
"""
INLINE = """# Our fleet
agents = [
    { name = "ada", home = "/srv/a#1", steward = { dir = "/srv/}" } },  # the first
    # About wren
    { name = "wren", home = "/srv/wren" },
]
"""
ONE_LINE = 'agents = [{name = "ada", home = "/a"}, {name = "wren", home = "/w"}]  # the first\n'
SAVED = {
    "plain": str.encode,
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def names():
    return [agent.name for agent in load_settings().agents]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_adding_only_appends(saved):
    path = configure(saved(TABLES))
    assert run("agents", "add", "moss", "--host", "box", "--probe", "/opt/y").returncode == 0
    assert path.read_bytes().startswith(saved(TABLES))
    assert names() == ["ada", "wren", "moss"]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("text", [TABLES, INLINE, ONE_LINE], ids=["tables", "inline", "one line"])
def test_adding_and_removing_keep_every_comment(text):
    path = configure(text)
    comments = [line.rpartition("# ")[2] for line in text.splitlines() if "# " in line]
    run("agents", "add", "moss", "--host", "box", "--probe", "/opt/y")
    assert names() == ["ada", "wren", "moss"]
    run("agents", "remove", "ada")
    assert names() == ["wren", "moss"]
    run("agents", "remove", "moss")
    run("agents", "remove", "wren")
    assert names() == []
    assert [comment for comment in comments if comment not in path.read_text()] == []
    assert tomllib.loads(path.read_text()) | {"agents": []} == tomllib.loads(text) | {"agents": []}
    assert list(path.parent.iterdir()) == [path]


def test_removing_what_was_added_gives_back_the_same_bytes_through_a_link(tmp_path):
    real = tmp_path / "dotfiles.toml"
    real.write_bytes(SAVED["crlf"](TABLES))
    real.chmod(0o640)
    link = configure("")
    link.unlink()
    link.symlink_to(real)
    run("agents", "add", "moss", "--host", "box")
    assert real.read_bytes().count(b"\n") == real.read_bytes().count(b"\r\n")
    run("agents", "remove", "moss")
    assert real.read_bytes() == SAVED["crlf"](TABLES)
    assert real.stat().st_mode & 0o777 == 0o640
    assert link.is_symlink()


def test_removing_an_entry_moves_no_other_table_or_comment():
    later = '\n# About moss\n[[agents]]\nname = "moss"\nhome = "/srv/moss"\n'
    path = configure(TABLES + later)
    run("agents", "remove", "wren")
    assert path.read_text() == TABLES.replace('[[agents]]\nname = "wren"\nhome = "/srv/wren"\n\n', "") + later


def test_adds_at_once_lose_no_agent():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: run("agents", "add", name, "--host", name), "abcd"))
    assert sorted(names()) == list("abcd")
