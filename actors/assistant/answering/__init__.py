"""Answering questions from the owner's records, and checking the answers against them."""
