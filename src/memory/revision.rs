//! Editing a memory in place.

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::capture::make_current;
use crate::{
    store::{
        Sql, Writer,
        index::Doc,
        record::{Kind, Record, Status},
    },
    text::time::Time,
};

/// What a memory said from `at` until its next edit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision {
    pub at: Time,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    pub text: String,
}

impl Revision {
    pub fn of(memory: &Record) -> Self {
        Self {
            at: memory.updated_at,
            kind: memory.kind,
            title: memory.title.clone(),
            topic: memory.topic.clone(),
            text: memory.text.clone(),
        }
    }

    pub fn says_the_same(&self, other: &Self) -> bool {
        (self.kind, &self.title, &self.topic, &self.text) == (other.kind, &other.title, &other.topic, &other.text)
    }

    pub fn all(db: &Connection, memory: Doc) -> Result<Vec<Self>> {
        db.all("SELECT at, kind, title, topic, text FROM revisions WHERE record = ? ORDER BY rowid", [memory], |row| {
            Ok(Self { at: row.get(0)?, kind: row.get(1)?, title: row.get(2)?, topic: row.get(3)?, text: row.get(4)? })
        })
    }

    pub fn insert(&self, writer: &Writer, memory: Doc) -> Result<()> {
        writer
            .run(
                "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)",
                (memory, self.at, self.kind, &self.title, &self.topic, &self.text),
            )
            .map(drop)
    }
}

/// Stores `new` as the next revision of `old`, and returns the memories that a changed topic made it replace.
pub fn revise(writer: &mut Writer, old: &Record, new: &mut Record) -> Result<Vec<Record>> {
    let before = Revision::of(old);
    if !before.says_the_same(&Revision::of(new)) {
        new.editor = None;
        before.insert(writer, old.key)?;
    }
    let replaced = if new.status == Status::Current && new.topic != old.topic {
        make_current(writer, new, Vec::new())?
    } else {
        Vec::new()
    };
    writer.update(old, new)?;
    Ok(replaced)
}

/// Whether `memory` says what `other` does, or did before an edit.
pub fn has_said(db: &Connection, memory: &Record, other: &Record) -> Result<bool> {
    let mut versions = Revision::all(db, memory.key)?.into_iter().chain([Revision::of(memory)]);
    Ok(versions.any(|version| version.says_the_same(&Revision::of(other))))
}
