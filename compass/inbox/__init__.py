"""What waits on a person, and telling them of it."""
