"""The pages and routes of the calendar."""
