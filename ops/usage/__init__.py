"""Argument parsers for each command group. Every run loads them, so they import nothing heavy."""
