//! The bond between a project in this store and one on a team server.

use anyhow::Result;
use rusqlite::{Connection, Params};

use super::Member;
use crate::store::{
    Sql, Writer,
    index::{Doc, Scope},
};

#[derive(Clone, Debug, Default)]
pub struct Share {
    pub project: Scope,
    /// The server and the workspace.
    pub team: String,
    /// The project's name there.
    pub name: String,
    /// The number of the last change received.
    pub cursor: i64,
    /// Whether commits are published too.
    pub code: bool,
    pub member: Member,
}

impl Share {
    fn select(db: &Connection, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        db.all(
            &format!("SELECT project, team, name, cursor, code, member, role FROM shares WHERE {condition}"),
            params,
            |row| {
                let (project, team, name, cursor, code, member, role): (_, _, _, _, _, _, String) = row.try_into()?;
                Ok(Self {
                    project,
                    team,
                    name,
                    cursor,
                    code,
                    member: Member { name: member, role: role.parse().unwrap_or_default() },
                })
            },
        )
    }

    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        Self::select(db, "true ORDER BY name", [])
    }

    pub fn of(db: &Connection, project: Scope) -> Result<Option<Self>> {
        Ok(Self::select(db, "project = ?", [project])?.pop())
    }

    pub fn named(db: &Connection, team: &str, name: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, "team = ? AND name = ?", (team, name))?.pop())
    }

    pub fn save(&self, writer: &Writer) -> Result<()> {
        let Self { project, team, name, cursor, code, member } = self;
        let values = (project, team, name, cursor, code, &member.name, member.role.to_string());
        writer.run("INSERT OR REPLACE INTO shares VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Has the next sync send every memory, and receive every change again.
    pub fn start_over(&self, writer: &Writer) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO outbox (id, project, restated, edited) SELECT id, project, 0, 0 FROM records WHERE key < ? AND +project = ?";
        writer.run(sql, (Doc::POSITIONS, self.project))?;
        Self { cursor: 0, ..self.clone() }.save(writer)
    }

    /// The memories stay on both sides. Forgets that were not sent wait for the next share.
    pub fn end(&self, writer: &Writer) -> Result<()> {
        writer.run("DELETE FROM outbox WHERE project = ? AND id NOT IN (SELECT id FROM tombstones)", [self.project])?;
        writer.run("DELETE FROM shares WHERE project = ?", [self.project]).map(drop)
    }
}
