//! Clearing what was forgotten from the disk.
//!
//! That cannot be part of the transaction that forgets. So the transaction notes that a scrub is due, and the note stays
//! until one has finished, through any kill or full disk.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;

use super::{Sql, Store, Writer};
use crate::system::{
    files::{self, Lock},
    process::{leave_running, own_job},
};

impl Writer<'_> {
    pub fn ask_for_scrub(&self) -> Result<()> {
        self.run("INSERT INTO due_scrubs DEFAULT VALUES", []).map(drop)
    }
}

impl Store {
    fn last_due_scrub(&self) -> Result<Option<i64>> {
        self.value("SELECT max(number) FROM due_scrubs", [])
    }

    pub fn is_scrub_due(&self) -> Result<bool> {
        Ok(self.last_due_scrub()?.is_some())
    }

    /// Does nothing unless one is due. Inside a transaction it is left to whoever commits that.
    pub fn scrub(&self) -> Result<()> {
        if !self.is_autocommit() || !self.is_scrub_due()? {
            return Ok(());
        }
        let _alone = Lock::wait(&self.home.lock("scrub"))?;
        let Some(due) = self.last_due_scrub()? else { return Ok(()) };
        if self.home.backups().exists() {
            fs::remove_dir_all(self.home.backups()).context("cannot delete the automatic backups")?;
        }
        // A killed preview or editor may have left a copy.
        files::sweep_staging(self.home.root());
        rewrite(self, self.patience)?;
        self.write(|writer| writer.run("DELETE FROM due_scrubs WHERE number <= ?", [due]).map(drop))
    }

    /// Leaves to a job any scrub that was cut off.
    pub fn resume_scrub(&self) -> Result<()> {
        if self.is_scrub_due()? && Lock::attempt(&self.home.lock("scrub"))?.is_some() {
            leave_running(own_job("scrub")?.current_dir("/"))?;
        }
        Ok(())
    }
}

/// Leaves no byte of a deleted row in the file or its log.
pub fn rewrite(connection: &Connection, patience: Duration) -> Result<()> {
    connection.execute_batch("VACUUM")?;
    let deadline = Instant::now() + patience;
    // The busy timeout covers readers, but not another process's checkpoint.
    while connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        ensure!(Instant::now() < deadline, "another process keeps reading the store");
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
