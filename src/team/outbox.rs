//! The shared memories that changed in this store, and that the ledger does not have yet.

use anyhow::Result;
use rusqlite::Connection;

use super::{Change, change};
use crate::store::{Sql, Writer, index::Scope, record::Record};

pub struct Waiting {
    pub number: i64,
    pub id: String,
    pub project: Scope,
    /// Whether its status was changed.
    pub restated: bool,
    /// Whether its words were.
    pub edited: bool,
}

impl Waiting {
    /// Oldest first. Without a project, those of all.
    pub fn first(db: &Connection, project: Option<Scope>, most: usize) -> Result<Vec<Self>> {
        let sql = "SELECT number, id, project, restated, edited FROM outbox \
            WHERE (?1 IS NULL OR project = ?1) AND refusal IS NULL ORDER BY number LIMIT ?2";
        db.all(sql, (project, i64::try_from(most).unwrap_or(i64::MAX)), |row| {
            let (number, id, project, restated, edited) = row.try_into()?;
            Ok(Self { number, id, project, restated, edited })
        })
    }

    pub fn change(&self, db: &Connection) -> Result<Change> {
        Ok(match Record::with_id(db, &self.id)? {
            Some(memory) => Change::Memory(change::shared_state(db, &memory)?.into()),
            None => Change::Forgotten(self.id.clone()),
        })
    }

    /// A memory that has changed again meanwhile has a new number, and stays.
    pub fn clear(&self, writer: &Writer) -> Result<()> {
        writer.run("DELETE FROM outbox WHERE number = ?", [self.number]).map(drop)
    }

    /// It is not sent again until it changes, or [`retry`] is called.
    pub fn hold(&self, writer: &Writer, refusal: &str) -> Result<()> {
        writer.run("UPDATE outbox SET refusal = ? WHERE number = ?", (refusal, self.number)).map(drop)
    }
}

pub fn refusals(db: &Connection, most: usize) -> Result<Vec<String>> {
    db.column("SELECT refusal FROM outbox WHERE refusal IS NOT NULL ORDER BY number LIMIT ?", [most as i64])
}

pub fn retry(writer: &Writer) -> Result<()> {
    writer.run("UPDATE outbox SET refusal = NULL WHERE refusal IS NOT NULL", []).map(drop)
}

pub fn count(db: &Connection, project: Scope) -> Result<usize> {
    db.count("SELECT count(*) FROM outbox WHERE project = ?", [project])
}

/// Grows with each change.
pub fn newest(db: &Connection) -> Result<i64> {
    Ok(db.value("SELECT max(number) FROM outbox", [])?.unwrap_or(0))
}

pub(super) fn add(writer: &Writer, project: Scope, id: &str) -> Result<()> {
    writer
        .run("INSERT OR REPLACE INTO outbox (id, project, restated, edited) VALUES (?, ?, 0, 0)", (id, project))
        .map(drop)
}
