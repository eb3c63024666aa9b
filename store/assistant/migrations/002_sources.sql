-- Where a record's text was taken from, if it is not the owner's own.
ALTER TABLE tasks ADD COLUMN source TEXT;
ALTER TABLE reading ADD COLUMN source TEXT;
ALTER TABLE reminders ADD COLUMN source TEXT;
ALTER TABLE drafts ADD COLUMN source TEXT;
