"""Codex: its rollouts, its goals, its daemon, and ENGRAM's bridge to it."""
