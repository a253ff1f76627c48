"""The Textual screen. It does no I/O of its own: all goes through the fleet and the operator."""
