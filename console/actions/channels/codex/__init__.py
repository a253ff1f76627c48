"""Reaching a thread of Codex through its shared daemon, with or without a terminal."""
