"""Statuses as words, for the screen and the commands alike. Nothing here knows how they are drawn."""
