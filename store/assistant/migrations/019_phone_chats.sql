CREATE TABLE chats (
    account TEXT NOT NULL PRIMARY KEY,
    chat TEXT NOT NULL,
    position TEXT NOT NULL,
    sender TEXT,
    paired_with TEXT,
    code TEXT,
    code_expires_at TEXT NOT NULL,
    wrong_tries INTEGER NOT NULL,
    notified INTEGER NOT NULL
) STRICT;

CREATE TABLE chat_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL REFERENCES chats (account) ON DELETE CASCADE,
    message TEXT NOT NULL,
    request_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    at TEXT NOT NULL,
    conversation TEXT NOT NULL,
    sent_at REAL NOT NULL,
    text TEXT,
    UNIQUE (account, message)
) STRICT;
CREATE INDEX chat_inbox_waiting ON chat_inbox (id) WHERE text IS NOT NULL;

CREATE TABLE chat_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL REFERENCES chats (account) ON DELETE CASCADE,
    key TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL,
    turn TEXT,
    notification INTEGER,
    approval INTEGER,
    pieces_started INTEGER NOT NULL,
    pieces_sent INTEGER NOT NULL,
    is_waiting INTEGER NOT NULL
) STRICT;
CREATE INDEX chat_outbox_waiting ON chat_outbox (id) WHERE is_waiting;
