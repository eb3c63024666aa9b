CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL CHECK (title <> ''),
    status TEXT NOT NULL CHECK (status IN ('open', 'done', 'removed')),
    due TEXT,
    due_at TEXT,
    priority INTEGER CHECK (priority BETWEEN 1 AND 5),
    "after" INTEGER REFERENCES tasks
) STRICT;
CREATE INDEX tasks_by_status ON tasks (status);

CREATE TABLE reading (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL CHECK (title <> ''),
    status TEXT NOT NULL CHECK (status IN ('unread', 'reading', 'finished', 'removed')),
    author TEXT,
    edition TEXT
) STRICT;

CREATE TABLE calendar (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL,
    title TEXT NOT NULL,
    start TEXT NOT NULL,
    "end" TEXT NOT NULL CHECK (julianday("end") > julianday(start))
) STRICT;
CREATE INDEX calendar_by_end ON calendar (julianday("end"));

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('open', 'booked', 'withdrawn')),
    slot TEXT NOT NULL
) STRICT;

CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('received', 'sent')),
    sender TEXT NOT NULL,
    "to" TEXT NOT NULL,
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    date TEXT NOT NULL
) STRICT;

CREATE TABLE drafts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('draft', 'sent', 'removed')),
    letter TEXT NOT NULL
) STRICT;

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL,
    action TEXT NOT NULL,
    scope TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    subject INTEGER NOT NULL,
    turn TEXT NOT NULL,
    warnings TEXT NOT NULL
) STRICT;
CREATE INDEX approvals_by_status ON approvals (status);
CREATE TRIGGER approvals_start_pending BEFORE INSERT ON approvals
WHEN NEW.status <> 'pending' OR EXISTS (SELECT 1 FROM approvals WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;
CREATE TRIGGER approvals_only_move_forward BEFORE UPDATE ON approvals
WHEN (NEW.id, NEW.action, NEW.scope, NEW.expires_at, NEW.subject, NEW.turn, NEW.warnings)
        <> (OLD.id, OLD.action, OLD.scope, OLD.expires_at, OLD.subject, OLD.turn, OLD.warnings)
    OR OLD.status || ' ' || NEW.status NOT IN (
        'pending approved', 'pending rejected', 'pending revoked',
        'approved used', 'approved revoked'
    )
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;
CREATE TRIGGER approvals_are_not_deleted BEFORE DELETE ON approvals
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;

-- One row for each change: both its history and the answer to its key being sent again.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    type TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    turn TEXT,
    digest TEXT NOT NULL,
    result TEXT NOT NULL,
    changes TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_turn ON events (turn) WHERE turn IS NOT NULL;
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
    -- The approval that it carries out, if that is how it began.
    approved INTEGER,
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
