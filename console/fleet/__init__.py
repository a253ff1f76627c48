"""Many agents, watched over time: discovery, probes, the journal and alerts."""
