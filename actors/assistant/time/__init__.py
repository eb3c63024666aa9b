"""Parsing and arithmetic for dates, durations and recurrences, done in code and not by a model."""
