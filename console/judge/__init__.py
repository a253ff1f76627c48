"""An observation goes in, and an agent's status comes out. Nothing here does I/O or reads a clock."""
