"""`--share files`: sends the paths that a worktree has changed, so that Compass can tell which agents overlap."""

# The server's limits, which it takes from here.
MOST_PATHS = 2000
PATH_LENGTH = 500
MOST_COMMITS = 50  # For each path.
MOST_REMOTES = 5
