"""Simulated agents. They write real files, which the console reads with its usual sources and judge."""
