"""The page for searching all kinds of record."""
