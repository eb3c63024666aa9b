"""Text processing for search and prompts: tokenising, stemming and sanitising."""
