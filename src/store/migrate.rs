//! Brings a store up to this version. Released migrations are never edited.
//!
//! `user_version` is the oldest format that may still use the store. A migration that only adds leaves it alone,
//! so that a host which has not upgraded its plugin yet keeps working.

use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::Connection;

use super::{Sql, Writer};
use crate::system::{VERSION, home::Home};

/// The newest format that this build understands.
const FORMAT: i64 = 1;

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_store.sql"),
    super::index::SCHEMA,
    include_str!("migrations/003_sessions.sql"),
    include_str!("migrations/004_vectors.sql"),
    include_str!("migrations/005_team.sql"),
];

pub fn run(connection: &Connection, home: &Home, patience: Duration) -> Result<()> {
    apply(connection, home, patience, MIGRATIONS)
}

fn apply(connection: &Connection, home: &Home, patience: Duration, migrations: &[&str]) -> Result<()> {
    match applied(connection)? {
        done if done >= migrations.len() => return Ok(()),
        0 => super::enable_log(connection, patience)?,
        done => super::backup::copy(connection, &home.backups().join(format!("before-migration-{}.db", done + 1)))?,
    }
    Writer::run(connection, |writer| {
        // Another process may have got here first.
        let done = applied(writer)?;
        if done == 0 {
            writer.pragma_update(None, "user_version", FORMAT)?;
        }
        for (number, sql) in (1..).zip(migrations).skip(done) {
            writer.execute_batch(sql)?;
            writer.run("INSERT INTO migrations VALUES (?, ?)", (number, VERSION))?;
        }
        Ok(())
    })
}

fn applied(connection: &Connection) -> Result<usize> {
    match check_format(connection)? {
        0 => Ok(0),
        _ => connection.count("SELECT max(number) FROM migrations", []),
    }
}

pub fn check_format(connection: &Connection) -> Result<i64> {
    let format = connection.value("PRAGMA user_version", [])?.unwrap_or(0);
    ensure!(
        format <= FORMAT,
        "the store was upgraded by a newer remem (format {format}; version {VERSION} knows format {FORMAT}) and was left as it is. \
         Upgrade the plugin or run `remem-runtime update`, then start a new session"
    );
    Ok(format)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{PATIENCE, Store, connect};

    #[test]
    fn a_migration_is_backed_up_first_and_an_additive_one_keeps_older_versions_working() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let old = Store::open(&home, PATIENCE).unwrap();
        old.run("INSERT INTO tombstones VALUES ('a', 1)", []).unwrap();

        let newer = [MIGRATIONS, &["CREATE TABLE later (x)"]].concat();
        apply(&connect(&home.store(), PATIENCE).unwrap(), &home, PATIENCE, &newer).unwrap();

        let backup = connect(&home.backups().join(format!("before-migration-{}.db", newer.len())), PATIENCE).unwrap();
        assert_eq!(backup.count("SELECT count(*) FROM tombstones", []).unwrap(), 1);
        assert!(backup.count("SELECT count(*) FROM later", []).is_err());
        old.write(|writer| writer.run("INSERT INTO tombstones VALUES ('b', 1)", [])).unwrap();
        let store = Store::open(&home, PATIENCE).unwrap();
        store.write(|writer| writer.ask_for_scrub()).and_then(|()| store.scrub()).unwrap();
        assert!(!home.backups().exists());
    }

    #[test]
    fn sqlite_has_the_fix_for_wal_resets() {
        assert!(rusqlite::version_number() >= 3_051_003);
    }
}
