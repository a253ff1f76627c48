"""Reaching a client of Claude Code through its own hooks, in any terminal."""
