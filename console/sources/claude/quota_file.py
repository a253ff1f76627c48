"""Where the status-line tap keeps an account's quota readings. The tap imports this, so it must stay light."""

import os

QUOTA_FILE = "engram-console-quota.json"  # in the client's config folder, which has one login
WINDOWS = {"five_hour": 5 * 3600, "seven_day": 7 * 86400}  # by the client's names, in seconds


def client_folder() -> str:
    """The config folder of a client that runs with this process's environment."""
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
