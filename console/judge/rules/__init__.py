"""Rules that several kinds of loop share."""
