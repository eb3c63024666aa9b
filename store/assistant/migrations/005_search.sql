-- One row for each text that can be found. Triggers keep it, so it is never behind its records.
-- A text that changes gets a new row, and so no vector can outlive what it came from.
CREATE TABLE indexed (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('event', 'mail', 'note', 'task', 'fact')),
    -- Of an event, its series: occurrences that read alike share a row.
    record INTEGER NOT NULL,
    -- The account that it came from, or a note's owner.
    holder TEXT NOT NULL DEFAULT '',
    at INTEGER NOT NULL DEFAULT (CAST(strftime('%s', 'now') AS INTEGER)),
    -- NULL for mail and notes, whose words are in mail_words and in the brain.
    heading TEXT,
    body TEXT,
    embedded INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX indexed_by_record ON indexed (kind, record, holder, at);
CREATE INDEX indexed_without_vectors ON indexed (at) WHERE NOT embedded;

CREATE VIRTUAL TABLE indexed_words USING fts5(
    heading, body, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER indexed_words_come AFTER INSERT ON indexed WHEN NEW.heading IS NOT NULL BEGIN
    INSERT INTO indexed_words (rowid, heading, body) VALUES (NEW.id, NEW.heading, NEW.body);
END;
CREATE TRIGGER indexed_words_go AFTER DELETE ON indexed WHEN OLD.heading IS NOT NULL BEGIN
    INSERT INTO indexed_words (indexed_words, rowid, heading, body)
    VALUES ('delete', OLD.id, OLD.heading, OLD.body);
END;

CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL,
    part INTEGER NOT NULL,
    -- A signed byte for each dimension.
    vector BLOB NOT NULL,
    UNIQUE (item, part)
) STRICT;
CREATE TRIGGER vectors_go AFTER DELETE ON indexed BEGIN
    DELETE FROM vectors WHERE item = OLD.id;
END;
CREATE TRIGGER lost_vectors_are_made_again AFTER DELETE ON vectors BEGIN
    UPDATE indexed SET embedded = 0 WHERE id = OLD.item AND embedded;
END;

ALTER TABLE calendar ADD COLUMN series INTEGER AS (ifnull(entry, -id));
ALTER TABLE calendar ADD COLUMN details TEXT
AS (location || ' ' || description || ' ' || attendees || ' ' || attendee_names);
CREATE INDEX calendar_by_series ON calendar (series);
INSERT INTO indexed (kind, record, holder, at, heading, body)
SELECT 'event', series, ifnull(account, ''), ifnull(strftime('%s', start), 0), title, details
FROM calendar WHERE status = 'confirmed' GROUP BY series, title, details;
CREATE TRIGGER an_event_comes AFTER INSERT ON calendar WHEN NEW.status = 'confirmed' BEGIN
    INSERT INTO indexed (kind, record, holder, at, heading, body)
    SELECT 'event', NEW.series, ifnull(NEW.account, ''), ifnull(strftime('%s', NEW.start), 0),
        NEW.title, NEW.details
    WHERE NOT EXISTS (
        SELECT 1 FROM indexed
        WHERE (kind, record, heading, body) = ('event', NEW.series, NEW.title, NEW.details)
    );
END;
CREATE TRIGGER an_event_changes AFTER UPDATE ON calendar
WHEN (NEW.status, NEW.title, NEW.details) <> (OLD.status, OLD.title, OLD.details) BEGIN
    DELETE FROM indexed
    WHERE (kind, record, heading, body) = ('event', OLD.series, OLD.title, OLD.details)
    AND NOT EXISTS (
        SELECT 1 FROM calendar
        WHERE (series, title, details, status) = (OLD.series, OLD.title, OLD.details, 'confirmed')
    );
    INSERT INTO indexed (kind, record, holder, at, heading, body)
    SELECT 'event', NEW.series, ifnull(NEW.account, ''), ifnull(strftime('%s', NEW.start), 0),
        NEW.title, NEW.details
    WHERE NEW.status = 'confirmed' AND NOT EXISTS (
        SELECT 1 FROM indexed
        WHERE (kind, record, heading, body) = ('event', NEW.series, NEW.title, NEW.details)
    );
END;
CREATE TRIGGER an_event_goes AFTER DELETE ON calendar BEGIN
    DELETE FROM indexed
    WHERE (kind, record, heading, body) = ('event', OLD.series, OLD.title, OLD.details)
    AND NOT EXISTS (
        SELECT 1 FROM calendar
        WHERE (series, title, details, status) = (OLD.series, OLD.title, OLD.details, 'confirmed')
    );
END;

-- The Message-IDs by which a mail belongs to its thread: its own, its first's and its parent's.
CREATE TABLE thread_links (
    name TEXT NOT NULL,
    mail INTEGER NOT NULL,
    PRIMARY KEY (name, mail)
) STRICT, WITHOUT ROWID;
CREATE INDEX thread_links_by_mail ON thread_links (mail);
INSERT INTO indexed (kind, record, holder, at) SELECT 'mail', id, ifnull(account, ''), at FROM mail;
INSERT INTO thread_links SELECT * FROM (
    SELECT message_id AS name, id FROM mail
    UNION SELECT json_extract("references", '$[0]'), id FROM mail
    UNION SELECT json_extract("references", '$[#-1]'), id FROM mail
) WHERE name IS NOT NULL;
CREATE TRIGGER a_mail_comes AFTER INSERT ON mail BEGIN
    INSERT INTO indexed (kind, record, holder, at)
    VALUES ('mail', NEW.id, ifnull(NEW.account, ''), NEW.at);
    INSERT INTO thread_links SELECT name, NEW.id FROM (
        SELECT NEW.message_id AS name
        UNION SELECT json_extract(NEW."references", '$[0]')
        UNION SELECT json_extract(NEW."references", '$[#-1]')
    ) WHERE name IS NOT NULL;
END;
CREATE TRIGGER a_mail_goes AFTER DELETE ON mail BEGIN
    DELETE FROM indexed WHERE kind = 'mail' AND record = OLD.id;
    DELETE FROM thread_links WHERE mail = OLD.id;
END;

INSERT INTO indexed (kind, record, holder)
SELECT 'note', id, owner FROM records WHERE status = 'live';
CREATE TRIGGER a_note_comes AFTER INSERT ON records WHEN NEW.status = 'live' BEGIN
    INSERT INTO indexed (kind, record, holder) VALUES ('note', NEW.id, NEW.owner);
END;
CREATE TRIGGER a_note_changes AFTER UPDATE OF status, version ON records BEGIN
    DELETE FROM indexed WHERE kind = 'note' AND record = OLD.id;
    INSERT INTO indexed (kind, record, holder)
    SELECT 'note', NEW.id, NEW.owner WHERE NEW.status = 'live';
END;

INSERT INTO indexed (kind, record, heading, body)
SELECT 'task', id, title, '' FROM tasks WHERE status <> 'removed';
CREATE TRIGGER a_task_comes AFTER INSERT ON tasks WHEN NEW.status <> 'removed' BEGIN
    INSERT INTO indexed (kind, record, heading, body) VALUES ('task', NEW.id, NEW.title, '');
END;
CREATE TRIGGER a_task_changes AFTER UPDATE ON tasks
WHEN (NEW.title, NEW.status = 'removed') <> (OLD.title, OLD.status = 'removed') BEGIN
    DELETE FROM indexed WHERE kind = 'task' AND record = OLD.id;
    INSERT INTO indexed (kind, record, heading, body)
    SELECT 'task', NEW.id, NEW.title, '' WHERE NEW.status <> 'removed';
END;

INSERT INTO indexed (kind, record, heading, body)
SELECT 'fact', id, key, value FROM claims JOIN claim_versions ON claim_id = id
WHERE state = 'current';
CREATE TRIGGER a_fact_comes AFTER INSERT ON claim_versions WHEN NEW.state = 'current' BEGIN
    INSERT INTO indexed (kind, record, heading, body)
    SELECT 'fact', id, key, NEW.value FROM claims WHERE id = NEW.claim_id;
END;
CREATE TRIGGER a_fact_goes AFTER UPDATE ON claim_versions
WHEN OLD.state = 'current' AND NEW.state <> 'current' BEGIN
    DELETE FROM indexed WHERE kind = 'fact' AND record = OLD.claim_id;
END;
