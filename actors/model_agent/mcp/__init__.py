"""The MCP servers that Hiro uses, and its own tools as it serves them."""
