"""How each sort of home is told from the others, before any source reads it."""

import glob
import os

from console.model.home_files import MARKER_FILE
from console.sources.codex import config, goals
from console.sources.run.folder import RUNS, START_FILE

ASPIRATIONS_CONFIG = "core/config/aspirations.yaml"
_CODEX_SIGNS = (goals.FILE, "thread-writer-locks", "app-server-daemon", "installation_id")


def is_folder_of_runs(home: str) -> bool:
    """A link may have led to the folder, so its path need not be the usual one."""
    if home.endswith(f"/engram-console/{RUNS}"):
        return True
    return home.endswith(f"/{RUNS}") and any(glob.iglob(f"*/{START_FILE}", root_dir=home))


def is_aspirations_project(home: str) -> bool:
    return os.path.lexists(f"{home}/{ASPIRATIONS_CONFIG}")


def is_engram_home(home: str) -> bool:
    return any(os.path.lexists(f"{home}/{name}") for name in (MARKER_FILE, "knowledge.db"))


def is_claude_folder(home: str) -> bool:
    if is_engram_home(home):
        return False
    name = os.path.basename(home)
    if name.startswith(".claude"):
        return True
    return os.path.isdir(f"{home}/projects") and not name.startswith(".engram")


def is_codex_home(home: str) -> bool:
    if os.path.basename(home).startswith(".codex") or config.is_our_own(home):
        return True
    return any(os.path.lexists(f"{home}/{name}") for name in _CODEX_SIGNS)
