"""Which sessions there are, which process holds each, and how it was started."""
