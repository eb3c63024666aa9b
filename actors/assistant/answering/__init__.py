"""Answers about the owner's life: the records that they rest on, and the check against those."""
