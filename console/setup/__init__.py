"""What we install, and take out again: the hooks, the first settings and the service."""
