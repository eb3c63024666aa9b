-- The names in To and Cc, one for each address, by which those whom the owner wrote to are known.
ALTER TABLE mail ADD COLUMN to_names TEXT NOT NULL DEFAULT '[]';
CREATE TRIGGER people_are_named_by_a_mail AFTER UPDATE OF to_names ON mail BEGIN
    INSERT INTO to_gather VALUES (0, 'mail', NEW.id) ON CONFLICT DO NOTHING;
END;
