"""Forges: connections, grants, stored pull requests and issues, the gate, and the forge tools."""
