"""Every agent's current status, and what an operator does with it."""
