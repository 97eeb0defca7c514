//! The row that a session's messages hang on.

use anyhow::Result;
use rusqlite::{Connection, Params};
use serde::Serialize;

use crate::{
    store::{Sql, Writer, id, index::Scope},
    text::time::Time,
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    #[serde(skip)]
    pub key: i64,
    #[serde(skip)]
    pub project: Scope,
    /// Empty for an imported session of unknown source.
    pub host: String,
    /// The host's id for it.
    pub name: String,
    /// The session that started this one, for a subagent.
    pub parent: Option<String>,
    pub branch: Option<String>,
    pub started_at: Time,
    pub ended_at: Time,
}

impl Session {
    /// The sessions that match `condition`, which is SQL from `WHERE` on.
    pub fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(
            &format!(
                "SELECT key, project, host, name, parent, branch, started_at, ended_at FROM sessions WHERE {condition}"
            ),
            params,
            |row| {
                let (key, project, host, name, parent, branch, started_at, ended_at) = row.try_into()?;
                Ok(Self { key, project, host, name, parent, branch, started_at, ended_at })
            },
        )
    }

    pub fn at(db: &Connection, key: i64) -> Result<Option<Self>> {
        Ok(Self::select(db, "key = ?", [key])?.pop())
    }

    pub fn summary_id(&self) -> String {
        id::derived(&[&self.host, &self.name, "summary"])
    }

    /// The id whose tombstone keeps the whole session out, with whatever is said in it later.
    pub fn tombstone(&self) -> String {
        id::derived(&[&self.host, &self.name])
    }

    /// The caller forgets its records.
    pub fn forget(&self, writer: &Writer) -> Result<()> {
        writer.run("DELETE FROM sessions WHERE key = ?", [self.key])?;
        writer.bury(&self.tombstone())
    }

    /// Creates the session, or stretches the stored one to cover this one's times. Returns its key.
    pub fn save(&self, writer: &Writer) -> Result<i64> {
        let Self { project, host, name, parent, branch, started_at, ended_at, .. } = self;
        let values = (project, host, name, parent, branch, started_at, ended_at);
        // An upsert would use up a key each time.
        let stretch = "UPDATE sessions SET parent = coalesce(parent, ?4), branch = coalesce(?5, branch), started_at = min(started_at, ?6), \
                       ended_at = max(ended_at, ?7) WHERE project = ?1 AND host = ?2 AND name = ?3 RETURNING key";
        if let Some(key) = writer.value(stretch, values)? {
            return Ok(key);
        }
        writer.run("INSERT INTO sessions (project, host, name, parent, branch, started_at, ended_at) VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
        Ok(writer.last_insert_rowid())
    }
}
