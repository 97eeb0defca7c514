//! The memory store: one SQLite file that many short processes share.
//!
//! Every write goes through [`Store::write`], which takes the write lock up front and returns only once the commit is on disk.

mod backup;
pub mod bm25;
mod faults;
pub mod id;
pub mod index;
mod migrate;
pub mod record;
mod scrub;
mod sql;
mod write;

use std::{
    fs,
    ops::Deref,
    os::unix::fs::MetadataExt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

pub use self::{
    backup::back_up,
    faults::{error_code, explain, is_damage},
    scrub::rewrite,
    sql::Sql,
};
use crate::system::{files, home::Home};

/// How long a command or tool call waits for another writer.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub struct Store {
    connection: Connection,
    home: Home,
    inode: u64,
    patience: Duration,
}

impl Store {
    pub fn open(home: &Home, patience: Duration) -> Result<Self> {
        let path = home.store();
        let connection = connect(&path, patience)?;
        // macOS needs fullfsync for a commit to survive a power cut.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        migrate::run(&connection, home, patience)?;
        Ok(Self { connection, home: home.clone(), inode: fs::metadata(&path)?.ino(), patience })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// False once the file was deleted or swapped, after which writes through this connection would be lost.
    pub fn is_current(&self) -> bool {
        fs::metadata(self.home.store()).is_ok_and(|file| file.ino() == self.inode)
    }

    /// Runs `work` in one transaction, all or nothing.
    pub fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        Writer::run(self, |writer| {
            migrate::check_format(writer)?;
            work(writer)
        })
    }

    /// A write that nothing depends on: it neither waits for the lock nor for the disk.
    pub fn write_if_free(&self, work: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        self.busy_timeout(Duration::ZERO)?;
        self.pragma_update(None, "synchronous", "NORMAL")?;
        let _ = self.write(work);
        self.pragma_update(None, "synchronous", "FULL")?;
        Ok(self.busy_timeout(self.patience)?)
    }

    /// For a connection that is about to write much. Ids are random, so each batch visits most pages of their index.
    pub fn widen_cache(&self) -> Result<()> {
        Ok(self.pragma_update(None, "cache_size", -32 * 1024)?)
    }

    /// Runs several queries against one state of the store.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.is_autocommit().then(|| self.unchecked_transaction()).transpose()?;
        work()
    }
}

impl Deref for Store {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

/// Spares each of SQLite's allocations a lock that all connections share.
///
/// # Safety
/// No other thread may be using SQLite.
pub unsafe fn stop_counting_memory() {
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

/// Opens an owner-only database. SQLite gives its log files the same mode.
pub fn connect(path: &Path, patience: Duration) -> Result<Connection> {
    if !path.exists() {
        files::open_private(path)?;
    }
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(patience)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Bulk writes would otherwise leave a log of their size behind.
    connection.execute_batch("PRAGMA journal_size_limit = 8388608")?;
    Ok(connection)
}

/// Switches a new database to write-ahead logging. The busy timeout does not cover this step, so it is retried here.
pub fn enable_log(connection: &Connection, patience: Duration) -> Result<()> {
    let deadline = Instant::now() + patience;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(2));
            }
            outcome => return Ok(outcome?),
        }
    }
}

/// An open write transaction, with the index changes that its commit will include.
pub struct Writer<'a> {
    connection: &'a Connection,
    pub index: index::Changes,
    /// Set while storing what came from the team, which must not be sent back.
    pub is_replaying: bool,
}

impl Writer<'_> {
    /// Inside another write it joins that one's transaction, which must then fail if this does.
    pub fn run<T>(connection: &Connection, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let begin = || Transaction::new_unchecked(connection, TransactionBehavior::Immediate);
        let transaction = connection.is_autocommit().then(begin).transpose()?;
        let mut writer = Writer { connection, index: index::Changes::default(), is_replaying: false };
        let outcome = work(&mut writer)?;
        writer.index.apply(connection)?;
        transaction.map(Transaction::commit).transpose()?;
        Ok(outcome)
    }
}

impl Deref for Writer<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}
