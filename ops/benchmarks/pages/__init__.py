"""The time of each page, in a small home and a large one."""
