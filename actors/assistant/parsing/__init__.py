"""Reading calls and prose out of a model's reply."""
