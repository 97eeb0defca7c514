//! Which project a directory belongs to.
//!
//! A wrong match would show one project's notes in another, so [`identify`] matches only on firm evidence.
//! What it leaves apart, `remem project merge` joins.

pub mod git;
mod identify;
mod origin;
mod workspace;

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use anyhow::Result;
use rusqlite::{Connection, Params};
use serde::Serialize;

pub use self::{
    identify::{Whereabouts, adopt, identify, identify_or_create},
    origin::normalize_origin,
    workspace::{Head, Workspace},
};
use crate::{
    refuse,
    store::{
        Sql, Writer, id,
        index::Scope,
        record::{GLOBAL, Record},
    },
    text::{clip, one_line},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Project {
    #[serde(skip)]
    pub key: Scope,
    pub id: String,
    pub name: String,
    pub excluded: bool,
}

impl Project {
    fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(&format!("SELECT key, id, name, excluded FROM projects WHERE {condition}"), params, |row| {
            Ok(Self { key: row.get(0)?, id: row.get(1)?, name: row.get(2)?, excluded: row.get(3)? })
        })
    }

    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        Self::select(db, "true ORDER BY name", [])
    }

    pub fn at(db: &Connection, key: Scope) -> Result<Option<Self>> {
        Ok(Self::select(db, "key = ?", [key])?.pop())
    }

    /// By name or id.
    pub fn named(db: &Connection, name: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, "name = ?1 OR id = ?1", [name])?.pop())
    }

    pub fn with_origin(db: &Connection, origin: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, "key IN (SELECT project FROM checkouts WHERE origin = ?) LIMIT 1", [origin])?.pop())
    }

    /// All their names, for a message.
    pub fn names(db: &Connection) -> Result<Option<String>> {
        let names: Vec<String> = Self::all(db)?.into_iter().map(|project| project.name).collect();
        Ok((!names.is_empty()).then(|| clip(&names.join(", "), 1000)))
    }

    pub fn unknown<T>(db: &Connection, name: &str) -> Result<T> {
        let known = Self::names(db)?.unwrap_or("none yet".to_owned());
        refuse!("{:?} is neither a project nor a directory. Projects: {known}", clip(name, 200))
    }

    /// Creates a project under `name`, or under `name-2` and so on if that is taken.
    pub fn create(writer: &Writer, name: &str, id: Option<&str>) -> Result<Self> {
        let base = one_line(name, 100);
        let mut name = base.clone();
        for number in 2.. {
            if Self::named(writer, &name)?.is_none() {
                break;
            }
            name = format!("{base}-{number}");
        }
        let id = id.map_or_else(id::random, str::to_owned);
        writer.run("INSERT INTO projects (id, name) VALUES (?, ?)", (&id, &name))?;
        Ok(Self { key: writer.last_insert_rowid(), id, name, excluded: false })
    }

    /// The top folders of its checkouts, including ones that are gone.
    pub fn roots(&self, db: &Connection) -> Result<Vec<PathBuf>> {
        db.all("SELECT DISTINCT root FROM checkouts WHERE project = ? ORDER BY root", [self.key], |row| {
            row.get(0).map(path_from)
        })
    }

    pub fn set_excluded(&self, writer: &Writer, excluded: bool) -> Result<()> {
        writer.run("UPDATE projects SET excluded = ? WHERE key = ?", (excluded, self.key)).map(drop)
    }

    /// Other projects with the same first commit: forks, or the same project under a new address.
    pub fn relatives(&self, db: &Connection) -> Result<Vec<Self>> {
        let condition = "key != ?1 AND key IN (SELECT project FROM checkouts WHERE root_commit IN (SELECT root_commit FROM checkouts WHERE project = ?1))";
        Self::select(db, condition, [self.key])
    }

    /// Moves everything of this project into `target`.
    pub fn merge_into(&self, writer: &mut Writer, target: &Self) -> Result<usize> {
        let records = Record::select(writer, "project = ?", [self.key])?;
        for record in &records {
            writer.update(record, &Record { project: target.key, ..record.clone() })?;
        }
        let clashes = "project = ?1 AND (name, host) IN (SELECT name, host FROM sessions WHERE project = ?2)";
        writer.run(
            &format!("UPDATE sessions SET name = name || ' (' || key || ')' WHERE {clashes}"),
            (self.key, target.key),
        )?;
        let clashes = "project = ?1 AND name IN (SELECT name FROM workstreams WHERE project = ?2)";
        writer.run(
            &format!("UPDATE workstreams SET name = name || ' (' || ?3 || ')' WHERE {clashes}"),
            (self.key, target.key, &self.name),
        )?;
        for table in ["checkouts", "sessions", "workstreams"] {
            writer.run(&format!("UPDATE {table} SET project = ?2 WHERE project = ?1"), (self.key, target.key))?;
        }
        target.set_excluded(writer, self.excluded || target.excluded)?;
        writer.run("DELETE FROM projects WHERE key = ?", [self.key])?;
        Ok(records.len())
    }
}

/// What a project sees: its own records and the global ones.
pub fn scopes(project: Option<&Project>) -> Vec<Scope> {
    project.map(|project| project.key).into_iter().chain([GLOBAL]).collect()
}

/// Whether `directory` lies in an excluded project's folder, even as a repository of its own.
pub fn is_under_excluded(db: &Connection, directory: &Path) -> Result<bool> {
    let roots =
        db.column("SELECT root FROM checkouts WHERE project IN (SELECT key FROM projects WHERE excluded)", [])?;
    Ok(roots.into_iter().any(|root| directory.starts_with(path_from(root))))
}

fn path_from(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
