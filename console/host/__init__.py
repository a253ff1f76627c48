"""The machine: files, processes, tmux, systemd, HTTP and background threads. No agent's format is known here."""
