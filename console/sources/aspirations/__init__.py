"""An aspirations project's state files."""
