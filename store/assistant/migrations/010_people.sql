-- The owner's contacts, and a row for each address that is gathered from mail and events.
CREATE TABLE contacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The Contact, as JSON.
    record TEXT NOT NULL,
    -- The address of one who was gathered. NULL for the owner's own.
    gathered TEXT UNIQUE,
    -- The name that it is sorted by. NULL if it is removed, or its address is on another contact.
    listed_as TEXT
) STRICT;
CREATE INDEX contacts_by_name ON contacts (listed_as) WHERE listed_as IS NOT NULL;

-- Of the owner's own, the removed and the former ones too.
CREATE TABLE contact_emails (
    email TEXT NOT NULL,
    contact INTEGER NOT NULL REFERENCES contacts ON DELETE CASCADE,
    PRIMARY KEY (email, contact)
) STRICT, WITHOUT ROWID;
CREATE INDEX contact_emails_by_contact ON contact_emails (contact);

-- Of those that are listed. Python cuts and folds the words. A rowid is the contact's id, with its
-- tier above the 32nd bit: the owner's own, those written to, strangers. So the first hits are the
-- best, and a common name costs no more than a rare one.
CREATE VIRTUAL TABLE contact_words USING fts5(names, descriptions, others, tokenize = 'ascii');

-- Each card that was imported, so that it is imported once, and the import can be taken back.
CREATE TABLE contact_cards (
    digest TEXT PRIMARY KEY,
    contact INTEGER NOT NULL,
    batch INTEGER NOT NULL,
    -- The contact as it was before that import. NULL if the import made it.
    before TEXT
) STRICT, WITHOUT ROWID;

-- Where each address was seen. The record is a mail, an event's series, or 0 for the addresses
-- that are known to be the owner's.
CREATE TABLE sightings (
    kind TEXT NOT NULL CHECK (kind IN ('mail', 'event', 'owner')),
    record INTEGER NOT NULL,
    email TEXT NOT NULL,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (kind, record, email, role)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_email ON sightings (email, role, name, account, at);

-- Records that came, changed or went. Their transaction works them off before it commits.
-- The backlog is what was here before, which Hiro works off as it starts.
CREATE TABLE to_gather (
    is_backlog INTEGER NOT NULL,
    kind TEXT NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (is_backlog, kind, record)
) STRICT, WITHOUT ROWID;
INSERT INTO to_gather SELECT 1, 'mail', id FROM mail WHERE NOT automated;
INSERT INTO to_gather SELECT DISTINCT 1, 'event', series FROM calendar WHERE attendees <> '[]';
INSERT INTO to_gather VALUES (1, 'owner', 0);

CREATE TRIGGER the_owner_has_an_address AFTER INSERT ON own_addresses BEGIN
    INSERT INTO to_gather VALUES (0, 'owner', 0) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER the_owner_has_an_account AFTER INSERT ON accounts BEGIN
    INSERT INTO to_gather VALUES (0, 'owner', 0) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER the_owner_loses_an_address AFTER DELETE ON own_addresses BEGIN
    INSERT INTO to_gather VALUES (0, 'owner', 0) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER the_owner_loses_an_account AFTER DELETE ON accounts BEGIN
    INSERT INTO to_gather VALUES (0, 'owner', 0) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_come_with_a_mail AFTER INSERT ON mail WHEN NOT NEW.automated BEGIN
    INSERT INTO to_gather VALUES (0, 'mail', NEW.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_change_with_a_mail AFTER UPDATE OF status, automated, "to" ON mail
WHEN (NEW.status, NEW.automated, NEW."to") <> (OLD.status, OLD.automated, OLD."to") BEGIN
    INSERT INTO to_gather VALUES (0, 'mail', NEW.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_go_with_a_mail AFTER DELETE ON mail WHEN NOT OLD.automated BEGIN
    INSERT INTO to_gather VALUES (0, 'mail', OLD.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_come_with_an_event AFTER INSERT ON calendar WHEN NEW.attendees <> '[]' BEGIN
    INSERT INTO to_gather VALUES (0, 'event', NEW.series) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_change_with_an_event AFTER UPDATE ON calendar
WHEN (NEW.status, NEW.attendees, NEW.attendee_names)
    <> (OLD.status, OLD.attendees, OLD.attendee_names) BEGIN
    INSERT INTO to_gather VALUES (0, 'event', NEW.series) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER people_go_with_an_event AFTER DELETE ON calendar WHEN OLD.attendees <> '[]' BEGIN
    INSERT INTO to_gather VALUES (0, 'event', OLD.series) ON CONFLICT DO NOTHING;
END;
