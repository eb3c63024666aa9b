"""The evaluation that note search must pass before its results may be used in prompts."""
