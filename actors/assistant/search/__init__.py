"""One ranking for every kind of record, in the live world and the simulated one."""
