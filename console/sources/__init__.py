"""One module for each foreign format. A source reads; it never judges, writes or raises."""
