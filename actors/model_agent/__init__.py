"""The process that owns the model and the owner's data."""
