"""Carries messages between the model-agent and the owner's phone."""
