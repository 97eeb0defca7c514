-- How far each transcript was read. `cursor` is JSON and holds no message text.
CREATE TABLE transcripts (
    path BLOB PRIMARY KEY,
    host TEXT NOT NULL,
    stamp TEXT,
    cursor TEXT NOT NULL,
    lines INTEGER NOT NULL,
    understood INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE workstreams (
    project INTEGER NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    status TEXT NOT NULL,
    next_step TEXT,
    blockers TEXT,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (project, name)
) WITHOUT ROWID;
CREATE INDEX records_by_workstream ON records (project, workstream) WHERE workstream IS NOT NULL;
