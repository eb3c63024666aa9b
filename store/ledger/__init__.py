"""The improvement queue and its history. The scheduler alone writes it."""
