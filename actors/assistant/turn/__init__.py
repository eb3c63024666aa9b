"""One turn: understand, look, decide, act and answer."""
