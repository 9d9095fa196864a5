"""The forge tools. Each checks the grant, calls the provider and stores the result, for both MCP and REST."""
