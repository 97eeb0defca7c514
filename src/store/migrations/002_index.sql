-- The word index; `store::index` explains the layout.

CREATE TABLE postings (
    term INTEGER NOT NULL,
    scope INTEGER NOT NULL,
    block INTEGER NOT NULL,
    list BLOB NOT NULL,
    PRIMARY KEY (term, scope, block)
) WITHOUT ROWID;

CREATE TABLE recent_postings (doc INTEGER PRIMARY KEY, scope INTEGER NOT NULL, length INTEGER NOT NULL, terms BLOB NOT NULL);

CREATE TABLE index_totals (scope INTEGER PRIMARY KEY, docs INTEGER NOT NULL, length INTEGER NOT NULL);
