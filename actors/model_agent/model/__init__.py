"""The live model: one chat client, for the embedded runtime or a server."""
