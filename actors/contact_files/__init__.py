"""Reads and writes contacts as vCard files, for the command line and the web routes."""
