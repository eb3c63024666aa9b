"""The client for the owner's MCP servers, and Hiro's own tools as served over MCP."""
