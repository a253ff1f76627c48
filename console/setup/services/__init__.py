"""The ways to keep the watcher running: a systemd user service, a launchd agent, or a detached process."""
