"""The pages and routes of contacts."""
