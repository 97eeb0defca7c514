//! Writing records. These functions keep rows, index, vectors and outbox in step.

use anyhow::{Result, ensure};
use rusqlite::params;

use super::{Sql, Writer, index::Doc, record::Record};
use crate::text::{terms::Terms, time::Time};

const DROP_VECTOR: &str = "DELETE FROM vectors WHERE record = ?";

impl Writer<'_> {
    /// The key after the last one of a session, or of the memories for session 0.
    pub fn next_key(&self, session: i64) -> Result<Doc> {
        let (first, last) = Doc::span(session);
        let taken: Doc =
            self.value("SELECT max(key) FROM records WHERE key BETWEEN ? AND ?", (first, last))?.unwrap_or(first);
        ensure!(taken < last, "the limit of {} memories, or messages in one session, is reached", Doc::POSITIONS - 1);
        Ok(Doc(taken.0 + 1))
    }

    pub fn insert(&mut self, record: &Record) -> Result<()> {
        self.insert_with(record, &record.terms())
    }

    /// For callers that worked out `record.terms()` before taking the lock.
    pub fn insert_with(&mut self, record: &Record, terms: &Terms) -> Result<()> {
        self.index.add(record.project, record.key, terms);
        self.note_for_team(record, record)?;
        self.put(record)
    }

    /// Also dates a change of status, unless it comes with a date.
    pub fn update(&mut self, old: &Record, new: &Record) -> Result<()> {
        if !new.has_the_status_of(old) && new.restated_at <= old.restated_at && !self.is_replaying {
            let restated_at = Some(old.changed_at().next());
            return self.update(old, &Record { restated_at, ..new.clone() });
        }
        if (old.project, &old.text, &old.title, &old.topic) != (new.project, &new.text, &new.title, &new.topic) {
            self.index.remove(old.project, old.key, &old.terms());
            self.index.add(new.project, new.key, &new.terms());
            self.run(DROP_VECTOR, [old.key])?;
        }
        let is_only_pinning = old.pinned != new.pinned && *old == Record { pinned: old.pinned, ..new.clone() };
        if !is_only_pinning {
            self.note_for_team(old, new)?;
        }
        self.put(new)
    }

    /// Puts a shared project's memory in the outbox, behind all that is there.
    fn note_for_team(&self, old: &Record, new: &Record) -> Result<()> {
        const SQL: &str = "INSERT OR REPLACE INTO outbox (id, project, restated, edited) \
            SELECT ?1, shares.project, ?3 OR ifnull(restated, 0), ?4 OR ifnull(edited, 0) \
            FROM shares LEFT JOIN outbox ON outbox.id = ?1 WHERE shares.project = ?2";
        if new.kind.is_memory() && !self.is_replaying {
            let edited = (&old.text, &old.title) != (&new.text, &new.title);
            self.run(SQL, (&new.id, new.project, !new.has_the_status_of(old), edited))?;
        }
        Ok(())
    }

    fn put(&self, record: &Record) -> Result<()> {
        const SQL: &str = "INSERT INTO records (key, project, id, ref, kind, status, pinned, created_at, updated_at, superseded_by, title, \
            topic, workstream, speaker, turn, host, branch, git_commit, detail, text, fingerprint, author, editor, restated_at) \
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24) \
            ON CONFLICT (key) DO UPDATE SET project = ?2, kind = ?5, status = ?6, pinned = ?7, updated_at = ?9, superseded_by = ?10, \
            title = ?11, topic = ?12, workstream = ?13, host = ?16, branch = ?17, git_commit = ?18, detail = ?19, text = ?20, fingerprint = ?21, \
            author = ?22, editor = ?23, restated_at = ?24";
        let r = record;
        #[rustfmt::skip]
        let values = params![
            r.key, r.project, r.id, r.reference, r.kind, r.status, r.pinned, r.created_at, r.updated_at, r.superseded_by, r.title,
            r.topic, r.workstream, r.speaker, r.turn, r.host, r.branch, r.commit, r.detail, r.text, r.fingerprint(),
            r.author, r.editor, r.restated_at,
        ];
        self.run(SQL, values).map(drop)
    }

    /// Leaves a tombstone.
    pub fn bury(&self, id: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tombstones VALUES (?, ?)", (id, Time::now())).map(drop)
    }

    /// Deletes a record with everything that hangs on its key.
    pub fn delete(&mut self, record: &Record) -> Result<()> {
        self.index.remove(record.project, record.key, &record.terms());
        self.note_for_team(record, record)?;
        for sql in [
            "DELETE FROM records WHERE key = ?",
            "DELETE FROM revisions WHERE record = ?",
            "DELETE FROM anchors WHERE record = ?",
            DROP_VECTOR,
        ] {
            self.run(sql, [record.key])?;
        }
        Ok(())
    }
}
