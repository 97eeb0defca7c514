//! Work that spans sessions: a name, where it stands, and what comes next.

use anyhow::Result;
use rusqlite::{Connection, Params};
use serde::{Deserialize, Serialize};

use crate::{
    store::{Sql, Writer, index::Scope},
    text::time::Time,
};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Progress {
    #[default]
    #[serde(alias = "active", alias = "in_progress")]
    Open,
    Blocked,
    Paused,
    #[serde(alias = "completed", alias = "closed")]
    Done,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Workstream {
    #[serde(skip)]
    pub project: Scope,
    pub name: String,
    pub status: Progress,
    pub next_step: Option<String>,
    pub blockers: Option<String>,
    pub updated_at: Time,
}

impl Workstream {
    /// The workstreams that match `condition`, which is SQL from `WHERE` on.
    pub fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(
            &format!(
                "SELECT project, name, status, next_step, blockers, updated_at FROM workstreams WHERE {condition}"
            ),
            params,
            |row| {
                let (project, name, status, next_step, blockers, updated_at): (_, _, String, _, _, _) =
                    row.try_into()?;
                Ok(Self { project, name, status: status.parse().unwrap_or_default(), next_step, blockers, updated_at })
            },
        )
    }

    pub fn named(db: &Connection, project: Scope, name: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, "project = ? AND name = ?", (project, name))?.pop())
    }

    /// The stored one, or a new open one, as of now.
    pub fn touched(db: &Connection, project: Scope, name: &str) -> Result<Self> {
        let stored = Self::named(db, project, name)?.unwrap_or_else(|| Self {
            project,
            name: name.to_owned(),
            ..Self::default()
        });
        Ok(Self { updated_at: Time::now(), ..stored })
    }

    pub fn save(&self, writer: &Writer) -> Result<()> {
        let values =
            (self.project, &self.name, self.status.to_string(), &self.next_step, &self.blockers, self.updated_at);
        writer.run("INSERT OR REPLACE INTO workstreams VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }
}
