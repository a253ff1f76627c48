"""An ENGRAM home, its monitors and its forum."""
