"""Fills a table quickly, from one row that the product wrote."""

import sqlite3


def repeat(database: sqlite3.Connection, table: str, count: int, **columns: str) -> None:
    """Copy its first row. A column that is named is given that expression of `n` instead."""
    names = [f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})")]
    values = (columns.get(it.strip('"'), "NULL" if it == '"id"' else it) for it in names)
    database.execute(
        f"WITH series (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM series LIMIT {count - 1}) "
        f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} "
        f"FROM (SELECT * FROM {table} LIMIT 1), series"
    )
