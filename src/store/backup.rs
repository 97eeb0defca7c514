//! Whole copies of a database that is in use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::{refuse, system::files};

pub fn back_up(connection: &Connection, target: &Path) -> Result<()> {
    if target.exists() {
        refuse!("{} already exists; choose another name or delete it first", target.display());
    }
    copy(connection, target)
}

pub(super) fn copy(connection: &Connection, target: &Path) -> Result<()> {
    let target: PathBuf = std::path::absolute(target)?;
    let staged = files::stage_beside(&target)?;
    let name = staged.path().to_str().context("the path is not valid UTF-8")?;
    connection.execute("VACUUM INTO ?", [name]).with_context(|| format!("cannot write {}", target.display()))?;
    staged.as_file().sync_all()?;
    staged.persist(&target).map(drop).with_context(|| format!("cannot write {}", target.display()))
}
