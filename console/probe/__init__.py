"""All that runs as the agent, in this process or at the far end of sudo or ssh."""
