"""The ordered rules of each kind of loop."""
