-- The owner's marks on turns. One that is forgotten loses its turn and its text at once, and its
-- row once the scheduler has been told.
CREATE TABLE feedback (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request_id TEXT NOT NULL UNIQUE,
    turn_id INTEGER UNIQUE,
    at TEXT NOT NULL,
    verdict TEXT NOT NULL,
    meant TEXT,
    item INTEGER,
    learnt INTEGER NOT NULL DEFAULT 0,
    passed INTEGER,
    -- Where the builder's model was, when the owner let it see the case.
    shared_with TEXT,
    -- The calls that would be right.
    expected TEXT,
    -- The facts, notes, contacts and accounts that its case has, so that it goes with them.
    holds TEXT NOT NULL DEFAULT '[]',
    own_case TEXT
) STRICT;
CREATE INDEX feedback_learnt ON feedback (id) WHERE learnt = 1;
CREATE INDEX feedback_by_time ON feedback (at, verdict, turn_id);

-- Counts alone.
CREATE TABLE replays (
    id INTEGER PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
