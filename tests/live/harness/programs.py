"""The real programs under test, and where they are installed."""

import os
import re
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[3]
PRODUCT = Path(os.environ.get("ENGRAM_CONSOLE") or Path(sys.executable).with_name("engram-console")).absolute()
CLIENTS = Path(os.environ.get("CLIENTS") or CHECKOUT / ".venv-clients").resolve()


def _version(variable):
    """The version named in the environment, or else the Makefile's."""
    return os.environ.get(variable) or re.search(rf"\b{variable} \?= (\S+)", (CHECKOUT / "Makefile").read_text())[1]


CLAUDE_VERSION = _version("CLAUDE_VERSION")
OLD_CLAUDE_VERSION = _version("OLD_CLAUDE_VERSION")
CODEX_VERSION = _version("CODEX_VERSION")


def client_program(name, version):
    path = CLIENTS / f"{name}-{version}/node_modules/.bin/{name}"
    assert path.exists(), f"{name} {version} is not in {CLIENTS}; `make test-live` installs it"
    return path


def codex_program():
    """The native program. The package's own command only starts it, and needs Node."""
    modules = client_program("codex", CODEX_VERSION).parents[1]
    return next(modules.glob("@openai/codex*/vendor/*/bin/codex"))


def folders_in_use():
    """Every folder that a scenario runs code from."""
    product_python = PRODUCT.resolve().with_name("python").resolve()
    folders = [CHECKOUT, CLIENTS, PRODUCT.parent, PRODUCT.resolve().parents[1], product_python.parents[1]]
    folders += [sys.prefix, sys.base_prefix, *sys.path]
    return {Path(folder).resolve() for folder in folders if os.path.isdir(folder)}
