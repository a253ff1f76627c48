"""Codex's rollouts, and ENGRAM's bridge to it."""
