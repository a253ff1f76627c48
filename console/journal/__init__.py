"""What we remember between runs, in SQLite."""
