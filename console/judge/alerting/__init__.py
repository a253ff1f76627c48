"""When a verdict becomes an alert, and what a watcher may do about it."""
