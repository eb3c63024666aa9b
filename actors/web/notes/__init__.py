"""The pages and routes of notes."""
