"""The pages and routes of tasks."""
