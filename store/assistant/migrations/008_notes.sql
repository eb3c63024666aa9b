CREATE TABLE followed_folders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    path TEXT NOT NULL,
    UNIQUE (owner, path)
) STRICT;

-- Each file as it was last read. A forgotten note's row stays, so it holds only keyed digests.
CREATE TABLE followed_files (
    folder_id INTEGER NOT NULL REFERENCES followed_folders ON DELETE CASCADE,
    name TEXT NOT NULL,
    stamp TEXT NOT NULL,
    drive TEXT NOT NULL,
    digest TEXT NOT NULL,
    -- Of a sample of its lines, by which it is known after a rename and an edit.
    sample TEXT NOT NULL,
    PRIMARY KEY (folder_id, name)
) STRICT, WITHOUT ROWID;
