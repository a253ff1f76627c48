"""How toned text gets onto the terminal."""
