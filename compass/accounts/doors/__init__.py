"""What the REST routes, MCP tools, pages and admin of every app share: who is calling, and their transaction."""
