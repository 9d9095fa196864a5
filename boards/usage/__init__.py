"""What agents' work costs: tokens by task, agent, ref, model and day, their prices, and budgets."""
