"""Root gives up its rights before it acts, and may then be unable to import anything."""

import ast
import subprocess
import sys
from pathlib import Path

import console

PACKAGES = ("actions", "host", "judge", "kinds", "model", "sources", "probe")
ONLY_FOR_WATCHING = {"watchfiles"}
LOADING = """
import sys, console.probe.child, console.probe.owner
console.probe.owner.load_all_that_actions_need()
print(*sys.modules)
"""


def imported_inside_functions(path):
    functions = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.FunctionDef)]
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            yield node.module


def test_all_that_is_imported_late_is_loaded_while_we_are_root():
    sources = [path for package in PACKAGES for path in Path(console.__path__[0], package).rglob("*.py")]
    late = {module for path in sources for module in imported_inside_functions(path)}
    loaded = subprocess.check_output([sys.executable, "-c", LOADING], text=True).split()
    assert late - set(loaded) == ONLY_FOR_WATCHING
