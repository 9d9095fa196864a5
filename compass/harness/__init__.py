"""Hook events from coding agents, and the rules that keep boards fresh."""
