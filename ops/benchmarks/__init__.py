"""The commands behind docs/figures.md."""
