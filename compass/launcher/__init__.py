"""Private PostgreSQL and Redis servers in the data folder, and the supervision of Compass's own processes."""


class LaunchError(Exception):
    """Something cannot start. The message is one line that says what to do about it."""
