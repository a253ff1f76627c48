"""Everything but the screen. These modules are internal: the commands are the public interface."""
