"""Search across the store and the brain, and background embedding of records."""
