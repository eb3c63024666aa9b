"""The Settings page, the first visit, and their routes."""
