//! The ledger in a file.

use std::path::Path;

use anyhow::Result;
use rusqlite::{
    Connection, params_from_iter,
    types::{Assign, ToSql, ValueRef},
};

use super::db::{Driver, Row, Value};
use crate::store::{self, PATIENCE, Sql};

pub fn connect(path: &Path) -> Result<Connection> {
    let connection = store::connect(path, PATIENCE)?;
    store::enable_log(&connection, PATIENCE)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

impl ToSql for Value<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Number(number) => number.to_sql(slot),
            Self::Text(text) => text.as_ref().to_sql(slot),
        }
    }
}

impl Driver for Connection {
    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
        // SQLite numbers `$` parameters by where they first appear, not by their digits.
        self.all(&sql.replace('$', "?"), params_from_iter(values), |row| {
            let column = |at| match row.get_ref(at)? {
                ValueRef::Integer(number) => Ok(Value::Number(number)),
                _ => row.get::<_, String>(at).map(Value::from),
            };
            Ok(Row((0..row.as_ref().column_count()).map(column).collect::<Result<Vec<_>, _>>()?.into_iter()))
        })
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn begin(&mut self) -> Result<()> {
        self.script("BEGIN IMMEDIATE")
    }

    fn lock_all(&mut self) -> Result<()> {
        // Every transaction does.
        Ok(())
    }

    fn scrub(&mut self) -> Result<()> {
        store::rewrite(self, PATIENCE)
    }
}
