"""Decides whether a tool call runs or needs approval. Nothing here reads the owner's wording."""
