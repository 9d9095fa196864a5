"""What was finished and merged in a period, how long it waited, and what it cost."""
