"""assistant.db: the owner's data. Only the model-agent writes to it."""
