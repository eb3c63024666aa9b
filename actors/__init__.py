"""Internal: the shared actor runtime, and one package for each process or library."""
