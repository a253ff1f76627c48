"""The actions on a loop that runs on Codex. Its daemon carries them."""
