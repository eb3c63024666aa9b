"""Check whether the home has any of the owner's records yet."""

from store.database import Database

_OWNERS = (
    *("tasks", "reading", "reminders", "turns", "claims", "records", "followed_folders"),
    *("accounts", "entries", "calendar", "mail", "drafts", "approvals", "contacts", "routines"),
    "mcp_servers",
)


def has_records(database: Database) -> bool:
    query = " OR ".join(f"EXISTS (SELECT 1 FROM {table})" for table in _OWNERS)
    return bool(database.rows(f"SELECT {query}")[0][0])
