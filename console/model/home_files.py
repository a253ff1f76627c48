"""The names of an ENGRAM home's files. The hook imports this, so it must stay light."""

MARKER_FILE = "loop-mode.json"
OVERRIDE_FILE = "presence-mode.json"
ACTIVITY_FILE = "last-user-activity"
SESSIONS = "sessions"
SESSION_MARKER = r"[0-9a-fA-F-]{8,}\.json"  # that folder holds other files too
LAST_MESSAGE_FILE = "last-user-msg.json"
STOP_HOOK_FILE = ".loop-arm-nudge-last-fire.json"
QUIET_FILE = ".quiet-wake-counter.json"
OWNER_FILE = ".loop-owner.json"  # ours alone
