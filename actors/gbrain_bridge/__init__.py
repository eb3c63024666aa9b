"""The process that runs the brain (the notes search index, an MCP subprocess) and syncs it."""
