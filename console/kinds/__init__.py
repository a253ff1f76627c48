"""Each kind of loop is one `LoopKind` in a file of its own, and one line in `registry.py`."""
