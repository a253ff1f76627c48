"""What a session's transcript says, as events."""
