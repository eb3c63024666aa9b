"""The pages and routes of the search of every record."""
