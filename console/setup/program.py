"""How a hook or a service is to start this program."""

import os
import sys


def this_program() -> list[str]:
    """A link, such as the one that pipx makes, is not followed, because it outlasts an upgrade."""
    if os.path.basename(sys.argv[0]) == "engram-console":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-m", "console"]
