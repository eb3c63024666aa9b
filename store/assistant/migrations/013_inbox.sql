-- For the web app's pages of mail, drafts and people.
CREATE INDEX mail_sent ON mail (at) WHERE status = 'sent';
CREATE INDEX drafts_unsent ON drafts (id) WHERE status = 'draft';
CREATE INDEX drafts_by_original ON drafts (json_extract(letter, '$.references[#-1]'))
WHERE status = 'draft';
CREATE INDEX approvals_of_a_record ON approvals (subject, action);
CREATE INDEX sightings_in_mail ON sightings (email, at) WHERE kind = 'mail';
CREATE INDEX own_contacts_by_name ON contacts (listed_as)
WHERE listed_as IS NOT NULL AND +gathered IS NULL;

-- With an index of the first two letters, since a search for those matches a large part of everyone.
ALTER TABLE contact_words RENAME TO former_contact_words;
CREATE VIRTUAL TABLE contact_words USING fts5(
    names, descriptions, others, tokenize = 'ascii', prefix = '1 2'
);
INSERT INTO contact_words (rowid, names, descriptions, others)
SELECT rowid, * FROM former_contact_words ORDER BY rowid;
DROP TABLE former_contact_words;
