"""The only writers to an agent's files. They run as the agent, where the agent is."""
