"""Reads note files from disk, for `memory import` and for followed folders."""
