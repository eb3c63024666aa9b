"""Aids for small models: they steer the model or ask the owner, and never alter a call."""
