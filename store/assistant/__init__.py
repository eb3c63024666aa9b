"""The owner's data. The model-agent alone writes it."""
