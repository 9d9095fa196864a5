"""Users, agents, tokens and channels; who sees whom; presence."""
