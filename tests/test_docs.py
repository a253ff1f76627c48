"""The manual agrees with the product."""

import re
from pathlib import Path

import click
import pytest

from console.cli.root import root
from console.model.verdict import Cause, Code, State
from console.views.glossary import GLOSSARY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_glossary_is_the_one_on_the_screen():
    rows = re.findall(r"^\| (.+) \| (.+) \|$", page("glossary.md"), re.MULTILINE)
    assert dict(rows[1:]) == GLOSSARY


def test_the_runbook_has_every_state_cause_and_finding():
    assert [each.value for each in (*State, *Cause, *Code) if f"`{each}`" not in page("runbook.md")] == []


def test_every_command_is_in_the_manual():
    commands = root.list_commands(click.Context(root))
    assert [name for name in commands if f"`{name}" not in page("commands.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
