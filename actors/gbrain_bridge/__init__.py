"""The process that owns the brain, an MCP subprocess, and keeps it up to date."""
