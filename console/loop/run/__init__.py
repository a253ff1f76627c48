"""The wrapper of `engram-console run`, which repeats a command and keeps a log of it for the console."""
