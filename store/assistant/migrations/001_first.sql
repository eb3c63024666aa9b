CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL CHECK (title <> ''),
    status TEXT NOT NULL CHECK (status IN ('open', 'done', 'removed')),
    due TEXT,
    due_at TEXT,
    priority INTEGER CHECK (priority BETWEEN 1 AND 5)
) STRICT;
CREATE INDEX tasks_by_status ON tasks (status);

CREATE TABLE reading (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL CHECK (title <> ''),
    status TEXT NOT NULL CHECK (status IN ('unread', 'reading', 'finished', 'removed')),
    author TEXT,
    edition TEXT
) STRICT;

-- One row for each change: both its history and the answer to its key being sent again.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    type TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    result TEXT NOT NULL
) STRICT;
CREATE TRIGGER events_are_not_changed BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
-- REPLACE would delete a row without firing the trigger above.
CREATE TRIGGER events_are_not_replaced BEFORE INSERT ON events
WHEN EXISTS (SELECT 1 FROM events WHERE id = NEW.id OR key = NEW.key)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE secrets (
    name TEXT NOT NULL PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;
INSERT INTO secrets VALUES ('digest', randomblob(32));

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request_id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    at TEXT NOT NULL,
    text TEXT NOT NULL,
    style TEXT NOT NULL,
    -- Both are NULL until the turn has ended.
    answer TEXT,
    messages TEXT
) STRICT;
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX turns_unfinished ON turns (id) WHERE answer IS NULL;

-- What an unfinished turn has heard from the model and the world so far.
CREATE TABLE journal (
    turn_id INTEGER NOT NULL REFERENCES turns,
    position INTEGER NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (turn_id, position)
) STRICT;

CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    identity TEXT NOT NULL,
    external_id TEXT NOT NULL,
    type TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (owner, identity)
) STRICT;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record_id INTEGER NOT NULL REFERENCES records
) STRICT;
