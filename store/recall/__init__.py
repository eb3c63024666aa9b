"""How far the brain has followed the outbox. The bridge alone writes it."""
