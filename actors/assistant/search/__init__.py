"""Search ranking for every kind of record, shared by the live and simulated worlds."""
