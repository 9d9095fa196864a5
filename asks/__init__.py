"""Questions from agents, and their one answer."""
