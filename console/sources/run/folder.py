"""Each run has a folder, named after it, in its user's folder of runs."""

from enum import StrEnum

from console.host.files import Look
from console.model.engram import Config, Presence
from console.sources.engram.home import read_config, read_presence

RUNS = "runs"  # in the console's state folder
START_FILE = "start.json"
LOG_FILE = "log.jsonl"
OUTPUT_FILE = "output.txt"
REFUSAL_FILE = "refusal.txt"  # why a wrapper that was started again would not run
DISMISSED_FILE = "dismissed"


class Ask(StrEnum):
    """What the console can ask of a wrapper. Each is the name of an empty file, which the wrapper looks for."""

    END = "end-asked"
    ROUND = "round-asked"
    INTERRUPT = "interrupt-asked"


def presence_of(look: Look, folder: str, engram_home: str) -> tuple[Presence, Config]:
    """The gate's inputs are those of the user's ENGRAM home, unless the run has an override of its own."""
    shared = read_presence(look, engram_home)
    own = read_presence(look, folder)
    config = read_config(look, engram_home)
    override = own.override
    if override is None or (override.expires and override.expires <= look.now):
        override = shared.override
    return Presence(override, shared.activity, own.trouble or shared.trouble), config
