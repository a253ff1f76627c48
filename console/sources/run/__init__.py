"""The files that the wrapper of `engram-console run` keeps, and how they are read."""
