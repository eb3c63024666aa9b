"""ledger.db: the improvement queue and its history. Only the scheduler writes to it."""
