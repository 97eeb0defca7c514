//! The memory store: one SQLite file that many short processes share.
//!
//! Every write goes through [`Store::write`], which takes the write lock up front and returns only once the commit is on disk.

pub mod bm25;
pub mod id;
pub mod index;
mod migrate;
pub mod record;

use std::{
    fs,
    ops::Deref,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
    types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef},
};

use crate::{
    refuse,
    system::{files, home::Home},
    text::time::Time,
};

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

    /// Runs several queries against one state of the store.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _snapshot = self.is_autocommit().then(|| self.unchecked_transaction()).transpose()?;
        work()
    }

    /// Rewrites the file and empties the log, so that no byte of deleted rows stays on disk.
    /// Inside a transaction that is impossible, and left to whoever commits it.
    pub fn scrub(&self) -> Result<()> {
        if !self.is_autocommit() {
            return Ok(());
        }
        if self.home.backups().exists() {
            fs::remove_dir_all(self.home.backups()).context("cannot delete the automatic backups")?;
        }
        // A killed preview or editor may have left a copy.
        files::sweep_staging(self.home.root());
        rewrite(self, self.patience)
    }

    pub fn back_up_to(&self, target: &Path) -> Result<()> {
        back_up(self, target)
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

pub fn back_up(connection: &Connection, target: &Path) -> Result<()> {
    if target.exists() {
        refuse!("{} already exists; choose another name or delete it first", target.display());
    }
    copy(connection, target)
}

impl Deref for Store {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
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

fn copy(connection: &Connection, target: &Path) -> Result<()> {
    let target: PathBuf = std::path::absolute(target)?;
    let staged = files::stage_beside(&target)?;
    let name = staged.path().to_str().context("the path is not valid UTF-8")?;
    connection.execute("VACUUM INTO ?", [name]).with_context(|| format!("cannot write {}", target.display()))?;
    staged.as_file().sync_all()?;
    staged.persist(&target).map(drop).with_context(|| format!("cannot write {}", target.display()))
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

/// The three ways we run a statement, each through the statement cache.
pub trait Sql {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>>;
    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }

    /// `None` for no row and for NULL alike.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.first(sql, params, |row| row.get(0))?.flatten())
    }

    fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.value::<i64>(sql, params)?.unwrap_or(0) as usize)
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(params, read).optional()?)
    }
}

impl ToSql for Time {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

pub fn error_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    matches!(error_code(error), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}

/// An error as the user should read it. SQLite's own words name neither the file nor a way out.
pub fn explain(error: &anyhow::Error, home: &Home) -> String {
    let store = home.store();
    let store = store.display();
    match error_code(error) {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => format!(
            "the store {store} is damaged ({error}) and was left as it is. Move it aside with its -wal and -shm files, then put a backup in its place or start afresh"
        ),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            format!("another process keeps the store {store} locked, so nothing was changed. Try again in a moment")
        }
        Some(ErrorCode::DiskFull) => {
            format!("the disk is full ({error}), so nothing was changed in {store}. Free some space and try again")
        }
        Some(ErrorCode::SystemIoFailure) => format!(
            "cannot read or write {store} ({error}). Check that the disk is not full or failing, then try again"
        ),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            format!(
                "the store {store} is read-only or out of reach ({error}). Make it and its folder writable, or set REMEM_HOME"
            )
        }
        _ => format!("{error:#}"),
    }
}
