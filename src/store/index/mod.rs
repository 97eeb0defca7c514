//! The word index: for each term and scope, the documents that hold it.
//!
//! FTS5 spends about 0.7 µs on each posting that it ranks, which forces a search of a large store to drop most of its
//! words. Here a posting is eight bytes that carry all that BM25 needs, packed into rows of an ordinary table, so
//! the index still shares the store's transactions.
//!
//! Adding one document to those rows would dirty a page for each of its words. So new documents wait in
//! `recent_postings`, which every look-up also scans, and are merged in a few hundred at a time.

mod changes;
mod reader;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

pub use self::{
    changes::{Changes, retain},
    reader::Reader,
};
use crate::text::terms::{Term, Terms};

pub const SCHEMA: &str = include_str!("../migrations/002_index.sql");

/// As many postings as fit in a row without an overflow page.
const BLOCK: usize = 120;
const LAST_BLOCK: &str = "SELECT block, list FROM postings WHERE term = ? AND scope = ? ORDER BY block DESC LIMIT 1";

/// Documents are counted and searched by scope: a project, or a repository in the code index.
pub type Scope = i64;

/// A document, as a position in a group: a message in its session, or a chunk in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Doc(pub i64);

impl Doc {
    pub const POSITIONS: i64 = 1 << 24;

    pub fn new(group: i64, position: i64) -> Self {
        Self(group * Self::POSITIONS + position)
    }

    pub fn group(self) -> i64 {
        self.0 >> 24
    }

    pub fn position(self) -> i64 {
        self.0 & (Self::POSITIONS - 1)
    }

    /// The first and last documents that a group can have.
    pub fn span(group: i64) -> (Self, Self) {
        (Self::new(group, 0), Self::new(group, Self::POSITIONS - 1))
    }
}

impl ToSql for Doc {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

impl FromSql for Doc {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

/// 48 bits of document, 8 of term count, and 8 for the document's length on a square-root scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting(u64);

impl Posting {
    fn new(doc: Doc, count: u8, length: u32) -> Self {
        let scaled = ((length as f32).sqrt() * 6.0).round() as u8;
        Self(doc.0.cast_unsigned() << 16 | u64::from(count) << 8 | u64::from(scaled))
    }

    pub fn doc(self) -> Doc {
        Doc((self.0 >> 16).cast_signed())
    }

    pub fn count(self) -> u8 {
        (self.0 >> 8) as u8
    }

    pub fn length(self) -> f32 {
        (f32::from(self.0 as u8) / 6.0).powi(2)
    }
}

fn unpack(list: &[u8]) -> impl Iterator<Item = Posting> {
    list.as_chunks().0.iter().map(|&bytes| Posting(u64::from_le_bytes(bytes)))
}

fn pack(postings: impl Iterator<Item = Posting>) -> Vec<u8> {
    postings.flat_map(|posting| posting.0.to_le_bytes()).collect()
}

/// A document on its way in or out. `terms` is nine bytes a term: the term, then its count.
struct Entry {
    scope: Scope,
    length: u32,
    terms: Vec<u8>,
}

impl Entry {
    fn new(scope: Scope, terms: &Terms) -> Self {
        let mut packed = Vec::with_capacity(terms.counts().len() * 9);
        for (term, count) in terms.counts() {
            packed.extend(term.to_le_bytes());
            packed.push(count);
        }
        Self { scope, length: terms.length(), terms: packed }
    }
}

fn counts(terms: &[u8]) -> impl Iterator<Item = (Term, u8)> {
    terms.as_chunks::<9>().0.iter().map(|&[term @ .., count]| (Term::from_le_bytes(term), count))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use rusqlite::Connection;

    use super::*;
    use crate::store::Writer;

    /// Wide enough that a few dozen documents force a merge.
    fn terms_for(seed: i64) -> Terms {
        let mut terms = Terms::default();
        (0..200).for_each(|term| terms.add(term * (seed + 1), 1 + seed as u8));
        terms
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, ..crate::seeded() })]

        #[test]
        fn the_index_agrees_with_a_plain_map(batches in prop::collection::vec(prop::collection::vec((0..400i64, prop::option::weighted(0.8, (0..2i64, 0..3i64))), 1..90), 1..12)) {
            let db = Connection::open_in_memory().unwrap();
            db.execute_batch(SCHEMA).unwrap();
            let mut model = BTreeMap::new();
            for batch in batches {
                Writer::run(&db, |writer| {
                    for (doc, content) in batch {
                        if let Some((scope, seed)) = model.remove(&doc) {
                            writer.index.remove(scope, Doc(doc), &terms_for(seed));
                        }
                        if let Some((scope, seed)) = content {
                            writer.index.add(scope, Doc(doc), &terms_for(seed));
                            model.insert(doc, (scope, seed));
                        }
                    }
                    Ok(())
                }).unwrap();
            }
            let reader = Reader::new(&db, &[1]).unwrap();
            model.retain(|_, (scope, _)| *scope == 1);
            prop_assert_eq!(reader.docs, model.len());
            for term in [0, 3, 398, 597, 1000] {
                let mut found: Vec<_> = reader.postings(&[term]).unwrap()[0].iter().map(|p| (p.doc().0, p.count())).collect();
                found.sort_unstable();
                let holds = |seed: i64| terms_for(seed).counts().find(|&(held, _)| held == term).map(|(_, count)| count);
                let expected: Vec<_> = model.iter().filter_map(|(&doc, &(_, seed))| Some((doc, holds(seed)?))).collect();
                prop_assert_eq!(reader.frequencies(&[term]).unwrap()[0] == 0, expected.is_empty());
                prop_assert_eq!(found, expected);
            }
        }
    }
}
