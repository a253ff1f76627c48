"""The settings file, and finding the agents to watch."""
