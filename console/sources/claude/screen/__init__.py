"""What the client draws in its terminal."""
