-- For the web app's pages of mail, drafts and people.
CREATE INDEX mail_sent ON mail (at) WHERE status = 'sent';
CREATE INDEX drafts_unsent ON drafts (id) WHERE status = 'draft';
CREATE INDEX drafts_by_original ON drafts (json_extract(letter, '$.references[#-1]'))
WHERE status = 'draft';
CREATE INDEX approvals_of_a_record ON approvals (subject, action);
CREATE INDEX sightings_in_mail ON sightings (email, at) WHERE kind = 'mail';
CREATE INDEX own_contacts_by_name ON contacts (listed_as)
WHERE listed_as IS NOT NULL AND gathered IS NULL;
