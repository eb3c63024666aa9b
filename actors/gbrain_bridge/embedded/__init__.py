"""Hiro's own brain: an MCP server over SQLite's full-text search."""
