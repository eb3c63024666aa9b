ALTER TABLE tasks ADD COLUMN project TEXT;
ALTER TABLE tasks ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE tasks ADD COLUMN note TEXT;
ALTER TABLE tasks ADD COLUMN repeat TEXT;
ALTER TABLE tasks ADD COLUMN rule TEXT;
ALTER TABLE tasks ADD COLUMN next INTEGER REFERENCES tasks;
-- Sorts by day, priority and time of day. '~' comes after every digit.
ALTER TABLE tasks ADD COLUMN urgency TEXT
AS (ifnull(due, '~') || ifnull(priority, 3) || ifnull(substr(due_at, 12, 5), '~'));
CREATE INDEX tasks_by_urgency ON tasks (status, urgency);

-- A row for a task's project and for each of its tags, in the order in which they are listed.
-- The code writes them, since SQLite folds the case of ASCII alone.
CREATE TABLE task_labels (
    label TEXT NOT NULL,
    status TEXT NOT NULL,
    urgency TEXT NOT NULL,
    id INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (id, label)
) STRICT, WITHOUT ROWID;
CREATE INDEX task_labels_by_urgency ON task_labels (label, status, urgency, id);
CREATE INDEX task_labels_by_id ON task_labels (label, status, id);

-- What an imported task was known by in its file, so that it is imported once.
CREATE TABLE task_origins (
    name TEXT PRIMARY KEY,
    task INTEGER NOT NULL UNIQUE REFERENCES tasks,
    -- The import that can take it back, until the task is changed.
    batch INTEGER
) STRICT, WITHOUT ROWID;

CREATE TRIGGER a_task_is_touched AFTER UPDATE ON tasks BEGIN
    UPDATE task_labels SET status = NEW.status, urgency = NEW.urgency WHERE id = NEW.id;
    UPDATE task_origins SET batch = NULL WHERE task = NEW.id;
END;

ALTER TABLE tasks ADD COLUMN details TEXT
AS (trim(ifnull(project, '') || ' ' || iif(tags = '[]', '', tags) || ' ' || ifnull(note, '')));
DROP TRIGGER a_task_comes;
CREATE TRIGGER a_task_comes AFTER INSERT ON tasks WHEN NEW.status <> 'removed' BEGIN
    INSERT INTO indexed (kind, record, heading, body)
    VALUES ('task', NEW.id, NEW.title, NEW.details);
END;
DROP TRIGGER a_task_changes;
CREATE TRIGGER a_task_changes AFTER UPDATE ON tasks
WHEN (NEW.title, NEW.details, NEW.status = 'removed')
    <> (OLD.title, OLD.details, OLD.status = 'removed') BEGIN
    DELETE FROM indexed WHERE kind = 'task' AND record = OLD.id;
    INSERT INTO indexed (kind, record, heading, body)
    SELECT 'task', NEW.id, NEW.title, NEW.details WHERE NEW.status <> 'removed';
END;
