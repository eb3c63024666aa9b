"""The one search, over the store and the brain, and the making of its vectors."""
