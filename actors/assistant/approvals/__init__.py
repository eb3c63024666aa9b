"""The kinds of action that wait for the owner's yes. `kind.py` is the interface of each."""
