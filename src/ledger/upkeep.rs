//! Work on the ledger as a whole: tidying, backing up, and moving to PostgreSQL.

use std::path::Path;

use anyhow::Result;

use super::{
    Backend, Ledger, PUBLIC_URL,
    code::Code,
    db::{Row, Value, values},
    sqlite,
    workspaces::Workspace,
};
use crate::{refuse, store, text::time::Time};

/// Set in a SQLite ledger that must not be served any more.
pub const MOVED: &str = "moved";

impl Ledger {
    /// Drops what has expired or is no longer used.
    pub fn tidy(&self) -> Result<()> {
        let now = Time::now();
        self.write(|db| {
            db.0.lock_all()?;
            for table in ["tickets", "attempts", "tokens"] {
                db.run(&format!("DELETE FROM {table} WHERE expires_at < $1"), values![now])?;
            }
            db.run("DELETE FROM tokens WHERE NOT EXISTS (SELECT 1 FROM grants WHERE id = grant_id)", &[])?;
            db.run("DELETE FROM grants WHERE NOT EXISTS (SELECT 1 FROM tokens WHERE grant_id = id)", &[])?;
            db.run(
                "DELETE FROM clients WHERE created_at < $1 AND id NOT IN (SELECT client FROM grants)",
                values![now.0 - 90 * Time::DAY],
            )
        })?;
        for workspace in &self.read(Workspace::all)? {
            for project in &self.read(|db| workspace.projects(db))? {
                // Newer ones may belong to a publication that is under way.
                self.write(|db| Code { workspace, project }.drop_unused(db, Time(now.0 - Time::DAY)))?;
            }
        }
        Ok(())
    }

    pub fn back_up_to(&self, target: &Path) -> Result<()> {
        let Backend::Sqlite(path) = &self.backend else {
            refuse!("the ledger is in PostgreSQL; back it up with pg_dump")
        };
        store::back_up(&sqlite::connect(path)?, target)
    }

    /// Copies this SQLite ledger into an empty one, all or nothing, and closes it for good. Returns how many rows.
    pub fn move_to(&self, target: &Self) -> Result<usize> {
        self.write(|from| {
            let copied = target.write(|to| {
                to.0.lock_all()?;
                if !Workspace::all(to)?.is_empty() {
                    refuse!("that database has workspaces already, so nothing was moved; give an empty one");
                }
                let mut copied = 0;
                let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'remem_settings'";
                for table in &from.all(tables, &[], Row::text)? {
                    let page = if ["branches", "blobs"].contains(&table.as_str()) { 16 } else { 256 };
                    let (sql, mut after) =
                        (format!("SELECT rowid, * FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {page}"), 0);
                    loop {
                        let rows = from
                            .all(&sql, values![after], |row| (row.number(), row.0.by_ref().collect::<Vec<Value>>()))?;
                        let Some(&(last, _)) = rows.last() else { break };
                        (after, copied) = (last, copied + rows.len());
                        to.insert(
                            table,
                            &rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>(),
                            "ON CONFLICT DO NOTHING",
                        )?;
                    }
                }
                from.setting(PUBLIC_URL)?.iter().try_for_each(|url| to.set(PUBLIC_URL, url))?;
                Ok(copied)
            })?;
            from.set(MOVED, "to PostgreSQL").map(|()| copied)
        })
    }
}
