"""Dates, lengths and repeats, worked out in code."""
