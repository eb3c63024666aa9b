-- Those of "to" who were in Cc. Bcc is known only of what Hiro sent.
ALTER TABLE mail ADD COLUMN cc TEXT NOT NULL DEFAULT '[]';
ALTER TABLE mail ADD COLUMN bcc TEXT NOT NULL DEFAULT '[]';
ALTER TABLE mail ADD COLUMN invitation TEXT;
CREATE INDEX mail_sent_by_sender ON mail (sender) WHERE status = 'sent';
ALTER TABLE drafts ADD COLUMN forwards INTEGER;
ALTER TABLE drafts ADD COLUMN left_out TEXT NOT NULL DEFAULT '[]';

-- What the imports have shown to be the owner's, though no mail may be from it.
CREATE TABLE own_addresses (address TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The iCalendar text of a mail's invitation.
CREATE TABLE invitations (mail INTEGER PRIMARY KEY, uid TEXT NOT NULL, ics TEXT NOT NULL) STRICT;
CREATE INDEX invitations_by_uid ON invitations (uid);

-- The bytes come last, so that reading the rest never passes over them.
CREATE TABLE files (
    sha256 TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    -- An imported mail has it, and so it stays as long as that does.
    imported INTEGER NOT NULL DEFAULT 0,
    content BLOB NOT NULL
) STRICT;
CREATE INDEX files_imported ON files (size) WHERE imported;

-- The other files, each with the last time that a draft or the owner wanted it.
CREATE TABLE file_leases (sha256 TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE attachments (
    mail INTEGER NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL DEFAULT '',
    size INTEGER,
    sha256 TEXT,
    -- The mail's time, while this is a PDF whose text is still to be read.
    due INTEGER,
    problem TEXT,
    text TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (mail, number)
) STRICT;
CREATE INDEX attachments_due ON attachments (due) WHERE due IS NOT NULL;
CREATE INDEX attachments_by_file ON attachments (sha256) WHERE sha256 IS NOT NULL;
INSERT INTO attachments (mail, number, name, due)
SELECT mail.id, key + 1, value, iif(account IS NOT NULL AND value LIKE '%.pdf', at, NULL)
FROM mail, json_each(mail.attachments);

CREATE TRIGGER a_pdf_is_read AFTER UPDATE OF text ON attachments WHEN NEW.text <> OLD.text BEGIN
    DELETE FROM indexed WHERE kind = 'mail' AND record = NEW.mail;
    INSERT INTO indexed (kind, record, holder, at)
    SELECT 'mail', id, ifnull(account, ''), at FROM mail WHERE id = NEW.mail;
END;
CREATE TRIGGER what_a_mail_has_goes AFTER DELETE ON mail BEGIN
    DELETE FROM attachments WHERE mail = OLD.id;
    DELETE FROM invitations WHERE mail = OLD.id;
END;
CREATE TRIGGER a_file_goes AFTER DELETE ON attachments WHEN OLD.sha256 IS NOT NULL BEGIN
    DELETE FROM files WHERE sha256 = OLD.sha256
    AND NOT EXISTS (SELECT 1 FROM attachments WHERE sha256 = OLD.sha256)
    AND NOT EXISTS (SELECT 1 FROM drafts WHERE status = 'draft' AND instr(letter, OLD.sha256));
END;
CREATE TRIGGER a_lease_goes AFTER DELETE ON files BEGIN
    DELETE FROM file_leases WHERE sha256 = OLD.sha256;
END;

-- No folder has such a validity, so the next sync reads again the latest that may have a Cc or an
-- invitation.
UPDATE OR REPLACE places SET validity = -1 - validity, key = ''
WHERE validity >= 0 AND mail IN (
    SELECT id FROM (SELECT id FROM mail WHERE account IS NOT NULL ORDER BY at DESC LIMIT 2000)
    JOIN mail USING (id)
    WHERE json_array_length("to") > 1 OR instr(substr(text, 1, 2000), char(10) || 'When: ')
);
