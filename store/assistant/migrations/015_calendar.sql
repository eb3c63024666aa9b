CREATE INDEX tasks_by_priority ON tasks (status, priority, urgency);
CREATE INDEX task_labels_by_status ON task_labels (status, label);

-- The order in which tasks were finished or removed. One that is reopened keeps its row, since a
-- page of the list may begin after it.
CREATE TABLE task_closings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL UNIQUE REFERENCES tasks,
    status TEXT NOT NULL
) STRICT;
CREATE INDEX task_closings_by_status ON task_closings (status);
INSERT INTO task_closings (task, status) SELECT id, status FROM tasks WHERE status <> 'open' ORDER BY id;

CREATE TRIGGER a_task_comes_closed AFTER INSERT ON tasks WHEN NEW.status <> 'open' BEGIN
    INSERT INTO task_closings (task, status) VALUES (NEW.id, NEW.status);
END;
CREATE TRIGGER a_task_closes AFTER UPDATE ON tasks WHEN NEW.status NOT IN ('open', OLD.status) BEGIN
    DELETE FROM task_closings WHERE task = NEW.id;
    INSERT INTO task_closings (task, status) VALUES (NEW.id, NEW.status);
END;
CREATE TRIGGER a_task_reopens AFTER UPDATE ON tasks WHEN NEW.status = 'open' AND OLD.status <> 'open' BEGIN
    UPDATE task_closings SET status = 'open' WHERE task = NEW.id;
END;

-- Search's index would do, but for the time it takes to pass over events and finished tasks there.
CREATE VIRTUAL TABLE task_words USING fts5(
    status, words, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO task_words (rowid, status, words) SELECT id, status, title || ' ' || details FROM tasks;
CREATE TRIGGER task_words_come AFTER INSERT ON tasks BEGIN
    INSERT INTO task_words (rowid, status, words)
    VALUES (NEW.id, NEW.status, NEW.title || ' ' || NEW.details);
END;
CREATE TRIGGER task_words_change AFTER UPDATE ON tasks
WHEN (NEW.status, NEW.title, NEW.details) <> (OLD.status, OLD.title, OLD.details) BEGIN
    INSERT INTO task_words (task_words, rowid, status, words)
    VALUES ('delete', OLD.id, OLD.status, OLD.title || ' ' || OLD.details);
    INSERT INTO task_words (rowid, status, words)
    VALUES (NEW.id, NEW.status, NEW.title || ' ' || NEW.details);
END;
