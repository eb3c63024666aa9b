"""Internal. The loop that every actor runs, and a package for each process or library."""
