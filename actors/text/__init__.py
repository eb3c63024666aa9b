"""Text as search and the model see it."""
