"""Claude Code's registry, transcripts and schedules, and the plain loops that run on them alone."""
