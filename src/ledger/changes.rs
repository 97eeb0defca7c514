//! A workspace's changes. They are numbered under the workspace's lock, so a reader that follows the numbers misses none.

use anyhow::Result;

use super::{
    db::{Db, Row, Value, values},
    workspaces::Workspace,
};
use crate::{
    team::{
        Change,
        protocol::{BATCH_BYTES, BATCH_CHANGES},
    },
    text::time::Time,
};

pub struct Numbered {
    pub number: i64,
    pub project: String,
    /// A [`Change`] as JSON.
    pub body: String,
}

impl Workspace {
    /// `head` is what [`Self::lock`] returned in this transaction. No two changes may have one key. Returns the new head.
    pub fn append(&self, db: &mut Db, head: i64, changes: &[(String, Change)]) -> Result<i64> {
        if changes.is_empty() {
            return Ok(head);
        }
        // Numbers follow the clock, so that none is given out twice after the ledger is restored from a backup.
        let first = (head + 1).max(Time::now().0 * 1000);
        let row = |((project, change), number): (&(String, Change), i64)| -> Result<Vec<Value>> {
            Ok(values![&self.id, change.key(project), number, project.clone(), serde_json::to_string(change)?].to_vec())
        };
        let rows = changes.iter().zip(first..).map(row).collect::<Result<Vec<_>>>()?;
        db.insert(
            "changes",
            &rows,
            "ON CONFLICT (workspace, subject) DO UPDATE SET number = excluded.number, body = excluded.body",
        )?;
        let head = first + changes.len() as i64 - 1;
        db.run("UPDATE workspaces SET head = $2 WHERE id = $1", values![&self.id, head])?;
        Ok(head)
    }

    /// The next page of one project's changes, or of all.
    pub fn changes(&self, db: &mut Db, project: Option<&str>, after: i64) -> Result<Vec<Numbered>> {
        let (matching, project) =
            ("FROM changes WHERE workspace = $1 AND $2 IN ('', project) AND number > $3", project.unwrap_or(""));
        loop {
            let sql = format!(
                "SELECT number, CAST(octet_length(body) AS BIGINT) {matching} ORDER BY number LIMIT {BATCH_CHANGES}"
            );
            let mut room = BATCH_BYTES as i64;
            let sizes = db.all(&sql, values![&self.id, project, after], |row| (row.number(), row.number()))?;
            let fitting = sizes.into_iter().take_while(|(_, bytes)| {
                let has_room = room > 0;
                room -= bytes;
                has_room
            });
            let Some((last, _)) = fitting.last() else { return Ok(Vec::new()) };
            let sql = format!("SELECT number, project, body {matching} AND number <= $4 ORDER BY number");
            let page = db.all(&sql, values![&self.id, project, after, last], |row| Numbered {
                number: row.number(),
                project: row.text(),
                body: row.text(),
            })?;
            // They may all have been changed again, and so moved on, between the two questions.
            if !page.is_empty() {
                return Ok(page);
            }
        }
    }

    pub fn projects(&self, db: &mut Db) -> Result<Vec<String>> {
        let sql = "SELECT project FROM changes WHERE workspace = $1 AND body = $2 ORDER BY project";
        db.all(sql, values![&self.id, serde_json::to_string(&Change::Project)?], Row::text)
    }

    /// Leaves no tombstones, so members can share the same memories under another name.
    pub fn drop_project(&self, db: &mut Db, name: &str) -> Result<()> {
        self.lock(db)?;
        db.run("DELETE FROM changes WHERE workspace = $1 AND project = $2", values![&self.id, name])
    }

    /// Does nothing new if it exists.
    pub fn add_project(&self, db: &mut Db, name: &str) -> Result<()> {
        let head = self.lock(db)?;
        self.append(db, head, &[(crate::team::checked_name("project", name)?, Change::Project)]).map(drop)
    }
}
