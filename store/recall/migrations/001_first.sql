-- The last outbox row that the brain has, or that was given up on.
CREATE TABLE cursor (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    position INTEGER NOT NULL
) STRICT;
INSERT INTO cursor VALUES (1, 0);

CREATE TABLE dead_letters (
    record_id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    code TEXT NOT NULL
) STRICT;
