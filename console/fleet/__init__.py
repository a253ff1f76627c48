"""Every agent's current report, and what an operator does with it."""
