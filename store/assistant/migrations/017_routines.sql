CREATE TABLE routines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('active', 'finished', 'cancelled', 'removed')),
    request TEXT NOT NULL CHECK (request <> ''),
    due_at TEXT NOT NULL,
    "when" TEXT NOT NULL,
    repeat TEXT,
    warning TEXT
) STRICT;
CREATE INDEX routines_by_status ON routines (status);
