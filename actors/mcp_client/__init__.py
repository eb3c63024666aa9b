"""The process that speaks to one MCP server."""
