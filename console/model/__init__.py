"""Frozen, serialisable types. Times are epoch seconds on the clock of the host where the agent runs."""
