-- Times are milliseconds since 1970.

CREATE TABLE migrations (number INTEGER PRIMARY KEY, version TEXT NOT NULL);

-- Global memories have project 0, which has no row.
CREATE TABLE projects (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    excluded INTEGER NOT NULL DEFAULT 0
);

-- Where projects are on disk. `path` is git's common directory, or the folder itself without git.
CREATE TABLE checkouts (
    path BLOB PRIMARY KEY,
    project INTEGER NOT NULL,
    root BLOB NOT NULL,
    identity TEXT,
    origin TEXT,
    root_commit TEXT,
    stamp TEXT
) WITHOUT ROWID;

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL,
    host TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT,
    branch TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    UNIQUE (name, host, project)
);
CREATE INDEX sessions_by_time ON sessions (project, ended_at);

-- `key` is a session's key shifted left by 24 bits, plus a position. Memories are session 0; a summary is position 0.
CREATE TABLE records (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE COLLATE NOCASE,
    project INTEGER NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    restated_at INTEGER,
    superseded_by TEXT,
    title TEXT,
    topic TEXT COLLATE NOCASE,
    workstream TEXT,
    speaker TEXT,
    turn INTEGER,
    host TEXT,
    branch TEXT,
    git_commit TEXT,
    ref TEXT,
    author TEXT,
    editor TEXT,
    fingerprint INTEGER,
    used_at INTEGER,
    confirmed_at INTEGER,
    detail TEXT,
    text TEXT NOT NULL
);
CREATE INDEX records_by_time ON records (project, updated_at);
CREATE INDEX records_by_kind ON records (project, kind, status, updated_at) WHERE kind != 'message';
CREATE INDEX records_by_topic ON records (project, topic) WHERE topic IS NOT NULL;
CREATE INDEX records_by_fingerprint ON records (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE INDEX records_by_successor ON records (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX records_pinned ON records (project) WHERE pinned;

-- What a memory said before each edit.
CREATE TABLE revisions (
    record INTEGER NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    title TEXT,
    topic TEXT,
    text TEXT NOT NULL
);
CREATE INDEX revisions_by_record ON revisions (record);

-- Files that a record is about, with their git blob ids at that time.
CREATE TABLE anchors (record INTEGER NOT NULL, path TEXT NOT NULL, blob TEXT, PRIMARY KEY (record, path)) WITHOUT ROWID;
CREATE INDEX anchors_by_path ON anchors (path);

-- Ids that were forgotten, so that no import or backfill brings them back.
CREATE TABLE tombstones (id TEXT PRIMARY KEY COLLATE NOCASE, at INTEGER NOT NULL) WITHOUT ROWID;

-- Forgets whose bytes may still be in the file or its log.
CREATE TABLE due_scrubs (number INTEGER PRIMARY KEY AUTOINCREMENT);
