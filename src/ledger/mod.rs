//! All that a team server must not lose, in SQLite or PostgreSQL: who may do what, each workspace's changes in the
//! order of their commits, and published code. Replicas and members' machines search their own copies of it.

pub mod accounts;
pub mod admin;
pub mod changes;
pub mod code;
mod db;
pub mod grants;
mod postgres;
mod sqlite;
pub mod tickets;
mod upkeep;
pub mod workspaces;

use std::{path::PathBuf, sync::Mutex};

use anyhow::{Result, ensure};

pub use self::db::Db;
use self::db::{Row, values};
use crate::{
    refuse,
    store::id,
    system::{home::Home, locked, sha256},
};

/// Released migrations are never edited.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

enum Backend {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Address>),
}

pub struct Ledger {
    backend: Backend,
    idle: Mutex<Vec<Db>>,
}

impl Ledger {
    /// In PostgreSQL if there is a URL, and otherwise in remem's home.
    pub fn open(home: &Home, database_url: Option<&str>) -> Result<Self> {
        let backend = match database_url {
            Some(url) => Backend::Postgres(postgres::Address::parse(url)?.into()),
            None => Backend::Sqlite(home.ledger()),
        };
        let ledger = Self { backend, idle: Mutex::default() };
        ledger.write(|db| {
            db.0.lock_all()?;
            db.0.script("CREATE TABLE IF NOT EXISTS remem_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")?;
            if db.setting(upkeep::MOVED)?.is_some() {
                refuse!("this server's data was moved to PostgreSQL; give --database-url, or set REMEM_DATABASE_URL");
            }
            let done = db.setting("migrations")?.map_or(Ok(0), |done| done.parse())?;
            ensure!(
                done <= MIGRATIONS.len(),
                "the ledger was upgraded by a newer remem and was left as it is; upgrade this one"
            );
            MIGRATIONS[done..].iter().try_for_each(|sql| db.0.script(sql))?;
            db.set("migrations", &MIGRATIONS.len().to_string())
        })?;
        Ok(ledger)
    }

    pub fn read<T>(&self, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<T> {
        let kept = locked(&self.idle).pop();
        let mut db = match (kept, &self.backend) {
            (Some(db), _) => db,
            (None, Backend::Sqlite(path)) => Db(Box::new(sqlite::connect(path)?)),
            (None, Backend::Postgres(address)) => Db(Box::new(address.connect()?)),
        };
        let outcome = work(&mut db);
        // Closing a connection ends whatever a fault has left open on it.
        locked(&self.idle).extend((!outcome.as_ref().is_err_and(is_fault)).then_some(db));
        outcome
    }

    /// One transaction, which is on disk when this returns.
    pub fn write<T>(&self, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<T> {
        self.read(|db| {
            db.0.begin()?;
            let outcome = work(db);
            if !outcome.as_ref().is_err_and(is_fault) {
                db.0.script(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" })?;
            }
            outcome
        })
    }

    pub fn scrub(&self) -> Result<()> {
        self.read(|db| db.0.scrub())
    }
}

impl Db {
    pub fn setting(&mut self, name: &str) -> Result<Option<String>> {
        self.one("SELECT value FROM remem_settings WHERE name = $1", values![name], Row::text)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.run(
            "INSERT INTO remem_settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
            values![name, value],
        )
    }
}

/// The setting from which invitations take their address.
pub const PUBLIC_URL: &str = "public url";

/// Whether storage failed, and not the request.
pub fn is_fault(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| cause.is::<::postgres::Error>() || cause.is::<rusqlite::Error>() || cause.is::<std::io::Error>())
}

/// Its prefix lets secret scanners, ours included, recognise it.
pub fn new_secret() -> String {
    format!("remem_{}", id::secret())
}

/// Secrets are random and long, so a plain hash is enough.
pub fn hash_of(secret: &str) -> String {
    sha256(secret)
}
