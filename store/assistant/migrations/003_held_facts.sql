-- The text of a fact that waits for approval. It is not in approvals, which are never erased.
CREATE TABLE held_facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    status TEXT NOT NULL CHECK (status IN ('held', 'written', 'dropped')),
    key TEXT CHECK (key IS NULL OR status = 'held'),
    value TEXT CHECK ((value IS NOT NULL) = (status = 'held'))
) STRICT;
CREATE INDEX held_facts_by_status ON held_facts (status);
-- It is part of an approval's scope, so it can be erased and never changed.
CREATE TRIGGER held_facts_are_only_erased BEFORE UPDATE ON held_facts
WHEN NEW.status = 'held' OR NEW.id <> OLD.id
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;
CREATE TRIGGER held_facts_are_not_replaced BEFORE INSERT ON held_facts
WHEN EXISTS (SELECT 1 FROM held_facts WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;
CREATE TRIGGER held_facts_are_not_deleted BEFORE DELETE ON held_facts
BEGIN SELECT RAISE(ABORT, 'approvals are immutable'); END;
