"""Claude Code's terminal: its screen is read, and keys are sent, through tmux."""
