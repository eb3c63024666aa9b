"""Notes as people keep them on disk, for `memory import` and for followed folders."""
