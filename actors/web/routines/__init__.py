"""The page and routes of routines."""
