//! The code index: one SQLite file for each clone. It is a cache, apart from the memory store, and can always be deleted.
//!
//! Content is indexed once per git blob. A [`view`] maps paths to blobs for one branch or working tree, so branches
//! share work and never replace each other. The index holds hashed words and the names of definitions, but no source.

mod chunks;
mod definitions;
mod excerpt;
mod git_index;
mod indexer;
mod listing;
mod rank;
mod skip;
mod target;
mod tree;
mod view;

use std::{
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use rusqlite::{Connection, ErrorCode};
use xxhash_rust::xxh3::xxh3_64;

pub use self::{
    excerpt::Excerpt,
    indexer::{Refreshed, Survey},
    skip::MAX_FILE_BYTES,
    target::Target,
    tree::{Content, Files, Reader, Tree},
    view::View,
};
use crate::{
    store::{self, Sql, Writer},
    system::home::Home,
};

/// Raise it when chunks, terms or tables change. Each format has its own file, so two versions do not fight over one.
const FORMAT: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(5);

const SCHEMA: &str = "
    CREATE TABLE blobs (key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, skipped TEXT, outline TEXT);
    CREATE TABLE views (branch TEXT NOT NULL, tree BLOB NOT NULL, fingerprint INTEGER, files BLOB NOT NULL, PRIMARY KEY (branch, tree));
    CREATE TABLE hashes (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, blob TEXT NOT NULL) WITHOUT ROWID;
    PRAGMA user_version = 1";

pub struct CodeIndex {
    db: Connection,
    path: PathBuf,
}

impl CodeIndex {
    /// `repository` is whatever tells it from all others, such as its checkout's path.
    pub fn path(home: &Home, repository: &Path) -> PathBuf {
        home.code().join(format!("{:016x}-{FORMAT}.db", xxh3_64(repository.as_os_str().as_bytes())))
    }

    /// Runs `work` on the index at `path`, and once more on a new one if that turns out to be damaged.
    pub fn with<T>(path: &Path, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let attempt = || work(&Self::open(path)?);
        let is_damaged =
            |error: &anyhow::Error| store::is_damage(error) || store::error_code(error) == Some(ErrorCode::Unknown);
        let outcome = attempt().or_else(|error| {
            if !is_damaged(&error) {
                return Err(error);
            }
            ["db", "db-wal", "db-shm"]
                .iter()
                .for_each(|extension| drop(fs::remove_file(path.with_extension(extension))));
            attempt()
        });
        // As an I/O error it is still a fault of storage, but is not mistaken for one of the memory store's.
        outcome.map_err(|error| match store::error_code(&error) {
            None => error,
            Some(_) => {
                let advice = "Check that the disk is not full; the index is safe to delete";
                io::Error::other(format!("the code index {} failed: {error}. {advice}", path.display())).into()
            }
        })
    }

    /// An index that leaves no file, for previews.
    pub fn scratch() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?, PathBuf::new())
    }

    fn open(path: &Path) -> Result<Self> {
        let db = store::connect(path, PATIENCE)?;
        db.pragma_update(None, "synchronous", "NORMAL")?;
        Self::prepare(db, path.to_owned())
    }

    fn prepare(db: Connection, path: PathBuf) -> Result<Self> {
        let is_new = |db: &Connection| anyhow::Ok(db.count("PRAGMA user_version", [])? == 0);
        if is_new(&db)? {
            store::enable_log(&db, PATIENCE)?;
            Writer::run(&db, |writer| {
                if is_new(writer)? {
                    Ok(writer.execute_batch(&[store::index::SCHEMA, SCHEMA].concat())?)
                } else {
                    Ok(())
                }
            })?;
        }
        Ok(Self { db, path })
    }
}
