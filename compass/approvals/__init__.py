"""Permission prompts, questions and plans of a harness, which the agent's owner decides from the inbox."""
