//! One connection to either database. Statements are written once, with `$1` for a parameter.

use std::borrow::Cow;

use anyhow::Result;

use crate::text::time::Time;

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Number(i64),
    Text(Cow<'a, str>),
}

/// A statement's parameters.
macro_rules! values {
    ($($value:expr),*) => { &[$($crate::ledger::db::Value::from($value)),*] };
}
pub(super) use values;

macro_rules! value_from {
    ($($from:ty => |$it:ident| $value:expr;)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            fn from($it: $from) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    i64 => |number| Self::Number(number);
    bool => |flag| Self::Number(flag.into());
    Time => |time| Self::Number(time.0);
    &'a str => |text| Self::Text(text.into());
    &'a String => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
}

/// Gives its columns from first to last.
pub struct Row(pub std::vec::IntoIter<Value<'static>>);

impl Row {
    pub fn number(&mut self) -> i64 {
        let Some(Value::Number(number)) = self.0.next() else { panic!("the statement gives no number here") };
        number
    }

    pub fn flag(&mut self) -> bool {
        self.number() != 0
    }

    pub fn text(&mut self) -> String {
        let Some(Value::Text(text)) = self.0.next() else { panic!("the statement gives no text here") };
        text.into_owned()
    }
}

pub trait Driver: Send {
    fn query(&mut self, sql: &str, values: &[Value]) -> Result<Vec<Row>>;
    /// Statements without parameters or results.
    fn script(&mut self, sql: &str) -> Result<()>;
    fn begin(&mut self) -> Result<()>;
    /// Holds off all other transactions that ask the same.
    fn lock_all(&mut self) -> Result<()>;
    /// Clears what it can of overwritten rows from the disk.
    fn scrub(&mut self) -> Result<()>;
}

pub struct Db(pub(super) Box<dyn Driver>);

impl Db {
    pub(super) fn run(&mut self, sql: &str, values: &[Value]) -> Result<()> {
        self.0.query(sql, values).map(drop)
    }

    pub(super) fn all<T>(&mut self, sql: &str, values: &[Value], read: impl Fn(&mut Row) -> T) -> Result<Vec<T>> {
        Ok(self.0.query(sql, values)?.iter_mut().map(read).collect())
    }

    pub(super) fn one<T>(&mut self, sql: &str, values: &[Value], read: impl Fn(&mut Row) -> T) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    /// Inserts in few round trips. `rest` follows the values.
    pub(super) fn insert(&mut self, table: &str, rows: &[Vec<Value>], rest: &str) -> Result<()> {
        let mut rows = rows;
        // Only three sizes, since each is a statement that the connection keeps.
        while let Some(size) = [256, 16, 1].into_iter().find(|&size| size <= rows.len()) {
            let width = rows[0].len();
            let tuple =
                |row| (1..=width).map(|column| format!("${}", row * width + column)).collect::<Vec<_>>().join(", ");
            let tuples = (0..size).map(tuple).collect::<Vec<_>>().join("), (");
            self.run(&format!("INSERT INTO {table} VALUES ({tuples}) {rest}"), &rows[..size].concat())?;
            rows = &rows[size..];
        }
        Ok(())
    }
}
