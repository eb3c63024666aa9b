"""recall.db: the brain's position in the outbox, and recall statistics. Only the bridge writes."""
