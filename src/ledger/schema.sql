-- Read by both SQLite and PostgreSQL. Times are milliseconds since 1970, flags are 0 or 1, and no column is NULL.
-- A `hash` is the SHA-256 of a secret that is not stored.

-- `head` is the number of the workspace's last change. `edition` grows when something is removed without a change.
CREATE TABLE workspaces (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, head BIGINT NOT NULL, edition BIGINT NOT NULL);

-- `password` is an argon2 hash, or empty for the holder of a CI token.
CREATE TABLE accounts (name TEXT PRIMARY KEY, password TEXT NOT NULL);

CREATE TABLE members (workspace TEXT NOT NULL, account TEXT NOT NULL, role TEXT NOT NULL, PRIMARY KEY (account, workspace));

-- One-time links, and sign-ins that wait for consent.
CREATE TABLE tickets (hash TEXT PRIMARY KEY, account TEXT NOT NULL, purpose TEXT NOT NULL, expires_at BIGINT NOT NULL);

CREATE TABLE attempts (subject TEXT PRIMARY KEY, made BIGINT NOT NULL, expires_at BIGINT NOT NULL);

CREATE TABLE clients (id TEXT PRIMARY KEY, registration TEXT NOT NULL, created_at BIGINT NOT NULL);

-- `server` is the public URL that it was given for. It is empty for a CI token, as is `client`.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    workspace TEXT NOT NULL,
    client TEXT NOT NULL,
    server TEXT NOT NULL,
    writes BIGINT NOT NULL,
    lasts BIGINT NOT NULL
);

-- A spent code or refresh token stays until it expires, so that a replay is recognised.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    grant_id TEXT NOT NULL,
    detail TEXT NOT NULL,
    uses BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_grant ON tokens (grant_id);

-- The latest change of each memory, project and workstream, as JSON.
CREATE TABLE changes (
    workspace TEXT NOT NULL,
    subject TEXT NOT NULL,
    number BIGINT NOT NULL,
    project TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (workspace, subject)
);
CREATE INDEX changes_in_order ON changes (workspace, number);

-- Who did what, by id and never with the text.
CREATE TABLE events (workspace TEXT NOT NULL, at BIGINT NOT NULL, account TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL);
CREATE INDEX events_in_order ON events (workspace, at);

-- `ancestors` and `files` are JSON.
CREATE TABLE branches (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    committed_at BIGINT NOT NULL,
    ancestors TEXT NOT NULL,
    files TEXT NOT NULL,
    PRIMARY KEY (workspace, project, name)
);

CREATE TABLE blobs (
    workspace TEXT NOT NULL,
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (workspace, project, id)
);
