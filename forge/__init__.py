"""GitHub and Linear: connections, grants, stored pull requests and issues, and the gate."""
