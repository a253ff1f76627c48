"""The actions on a command that `engram-console run` repeats."""
