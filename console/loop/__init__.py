"""The agent's own side: the marker commands and the client's hooks."""
