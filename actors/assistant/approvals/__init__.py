"""The kinds of action that need the owner's approval. `kind.py` defines their interface."""
