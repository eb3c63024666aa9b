"""Reads the lives that cases are played in."""
