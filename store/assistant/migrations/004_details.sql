ALTER TABLE calendar ADD COLUMN description TEXT NOT NULL DEFAULT '';
ALTER TABLE calendar ADD COLUMN attendee_names TEXT NOT NULL DEFAULT '[]';
ALTER TABLE mail ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN automated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN answered INTEGER NOT NULL DEFAULT 0;
-- Of one from a file: whether it was kept as sent, or a server delivered it.
ALTER TABLE mail ADD COLUMN filed TEXT NOT NULL DEFAULT ''
    CHECK (filed IN ('sent', 'delivered', ''));
ALTER TABLE places ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
ALTER TABLE places ADD COLUMN answered INTEGER NOT NULL DEFAULT 0;

-- Headers were not kept, so of stored mail only the address can tell.
UPDATE mail SET automated = 1
WHERE replace(replace(sender, '-', ''), '_', '') LIKE '%noreply%@%'
    OR replace(replace(sender, '-', ''), '_', '') LIKE '%donotreply%@%'
    OR sender LIKE '%mailer-daemon@%';

CREATE INDEX mail_received ON mail (at) WHERE status = 'received';
CREATE INDEX mail_unread ON mail (at) WHERE status = 'received' AND unread;
CREATE INDEX mail_of_people ON mail (at) WHERE NOT automated;

-- No folder has such a validity, so the next sync reads the latest again, headers and all.
UPDATE places SET validity = -1 - validity
WHERE mail IN (
    SELECT id FROM mail WHERE status = 'received' AND account IS NOT NULL
    ORDER BY at DESC LIMIT 2000
);

-- Each entry is worked out again from its text, for the same zone and years, so ids stay.
UPDATE entries SET zone = '?' || zone WHERE zone <> '';
