"""Contacts as vCard files, for the command line and the routes."""
