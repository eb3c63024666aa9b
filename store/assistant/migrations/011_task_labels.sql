-- The key's columns come first. Otherwise SQLite 3.40's checks call the table damaged.
CREATE TEMP TABLE labels AS SELECT id, label, status, urgency FROM task_labels;
DROP TABLE task_labels;
CREATE TABLE task_labels (
    id INTEGER NOT NULL REFERENCES tasks,
    label TEXT NOT NULL,
    status TEXT NOT NULL,
    urgency TEXT NOT NULL,
    PRIMARY KEY (id, label)
) STRICT, WITHOUT ROWID;
INSERT INTO task_labels SELECT * FROM temp.labels;
DROP TABLE temp.labels;
CREATE INDEX task_labels_by_urgency ON task_labels (label, status, urgency, id);
CREATE INDEX task_labels_by_id ON task_labels (label, status, id);
