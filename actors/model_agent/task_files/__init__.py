"""Reading and writing the task files of other programs."""
