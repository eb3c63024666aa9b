CREATE TABLE repositories (
    path TEXT NOT NULL PRIMARY KEY,
    settings TEXT NOT NULL
) STRICT;

CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    request_id TEXT NOT NULL UNIQUE,
    repo TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    test TEXT NOT NULL,
    state TEXT NOT NULL,
    -- Why the last try gave no verdict.
    obstacle TEXT,
    verdict TEXT
) STRICT;
CREATE INDEX items_by_state ON items (state);

CREATE TABLE patches (
    item_id INTEGER PRIMARY KEY REFERENCES items,
    diff BLOB NOT NULL
) STRICT;

CREATE TABLE item_events (
    id INTEGER PRIMARY KEY,
    item_id INTEGER NOT NULL REFERENCES items,
    at TEXT NOT NULL,
    type TEXT NOT NULL
) STRICT;
CREATE INDEX item_events_by_item ON item_events (item_id);
CREATE TRIGGER item_events_are_not_changed BEFORE UPDATE ON item_events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER item_events_are_not_deleted BEFORE DELETE ON item_events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
-- REPLACE would delete a row without firing the trigger above.
CREATE TRIGGER item_events_are_not_replaced BEFORE INSERT ON item_events
WHEN EXISTS (SELECT 1 FROM item_events WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

-- The Evaluation Observatory. It holds counts and the digests of public structures, and no text.
CREATE TABLE runs (
    id TEXT NOT NULL PRIMARY KEY,
    at TEXT NOT NULL,
    summary TEXT NOT NULL
) STRICT;
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs,
    model TEXT NOT NULL,
    signature TEXT NOT NULL,
    passed INTEGER NOT NULL
) STRICT;
CREATE INDEX trials_by_model ON trials (model, signature);
CREATE TRIGGER runs_are_not_changed BEFORE UPDATE ON runs
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER runs_are_not_deleted BEFORE DELETE ON runs
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER runs_are_not_replaced BEFORE INSERT ON runs
WHEN EXISTS (SELECT 1 FROM runs WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER trials_are_not_changed BEFORE UPDATE ON trials
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER trials_are_not_deleted BEFORE DELETE ON trials
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER trials_are_not_replaced BEFORE INSERT ON trials
WHEN EXISTS (SELECT 1 FROM trials WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
