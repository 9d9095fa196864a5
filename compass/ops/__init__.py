"""The `compass` command: serving, and the commands that span apps."""
