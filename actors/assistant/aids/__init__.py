"""Aids for small models: they steer the model, repair its plan, or ask the owner."""
