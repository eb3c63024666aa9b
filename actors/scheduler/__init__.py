"""The process that owns the ledger and decides what the builder does next."""
