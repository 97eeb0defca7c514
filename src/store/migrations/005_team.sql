-- Projects that are shared. `team` is a server and a workspace, and `name` is the project's name there.
-- `cursor` is the last change received. `member` and `role` are the user's, as of the last sync.
CREATE TABLE shares (
    project INTEGER PRIMARY KEY,
    team TEXT NOT NULL,
    name TEXT NOT NULL,
    cursor INTEGER NOT NULL,
    code INTEGER NOT NULL,
    member TEXT NOT NULL,
    role TEXT NOT NULL
);

-- Shared memories that changed here, in order. `restated` is set if the status changed, and `edited` if the words did.
-- One with a `refusal` was turned down, and waits for the user.
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE COLLATE NOCASE,
    project INTEGER NOT NULL,
    restated INTEGER NOT NULL,
    edited INTEGER NOT NULL,
    refusal TEXT
);
