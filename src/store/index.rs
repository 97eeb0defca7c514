//! The word index: for each term and scope, the documents that hold it.
//!
//! FTS5 spends about 0.7 µs on each posting that it ranks, which forces a search of a large store to drop most of its
//! words. Here a posting is eight bytes that carry all that BM25 needs, packed into rows of an ordinary table, so
//! the index still shares the store's transactions.
//!
//! Adding one document to those rows would dirty a page for each of its words. So new documents wait in
//! `recent_postings`, which every look-up also scans, and are merged in a few hundred at a time.

use anyhow::Result;
use rusqlite::{
    Connection,
    types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sql;
use crate::text::terms::{Term, Terms};

pub const SCHEMA: &str = include_str!("migrations/002_index.sql");

/// As many postings as fit in a row without an overflow page.
const BLOCK: usize = 120;
/// How many postings may wait before they are merged.
const RECENT: usize = 8192;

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

/// What one transaction adds and removes.
#[derive(Default)]
pub struct Changes {
    added: FxHashMap<Doc, Entry>,
    removed: Vec<(Doc, Entry)>,
}

impl Changes {
    pub fn add(&mut self, scope: Scope, doc: Doc, terms: &Terms) {
        self.added.insert(doc, Entry::new(scope, terms));
    }

    /// `terms` must be those that the document was added with.
    pub fn remove(&mut self, scope: Scope, doc: Doc, terms: &Terms) {
        if self.added.remove(&doc).is_none() {
            self.removed.push((doc, Entry::new(scope, terms)));
        }
    }

    pub(super) fn apply(self, db: &Connection) -> Result<()> {
        let mut totals: FxHashMap<Scope, (i64, i64)> = FxHashMap::default();
        for (entry, sign) in
            self.added.values().map(|entry| (entry, 1)).chain(self.removed.iter().map(|(_, entry)| (entry, -1)))
        {
            let (docs, length) = totals.entry(entry.scope).or_default();
            (*docs, *length) = (*docs + sign, *length + sign * i64::from(entry.length));
        }
        for (scope, (docs, length)) in totals {
            let sql = "INSERT INTO index_totals VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET docs = docs + ?2, length = length + ?3";
            db.run(sql, (scope, docs, length))?;
        }
        remove(db, &self.removed)?;
        if self.added.is_empty() {
            return Ok(());
        }
        let waiting = db.count("SELECT sum(length(terms)) FROM recent_postings", [])?;
        if waiting + self.added.values().map(|entry| entry.terms.len()).sum::<usize>() > RECENT * 9 {
            return merge(db, self.added);
        }
        for (doc, entry) in self.added {
            db.run("INSERT INTO recent_postings VALUES (?, ?, ?, ?)", (doc, entry.scope, entry.length, entry.terms))?;
        }
        Ok(())
    }
}

fn remove(db: &Connection, entries: &[(Doc, Entry)]) -> Result<()> {
    let (mut docs, mut lists) = (FxHashSet::default(), FxHashSet::default());
    for (doc, entry) in entries {
        if db.run("DELETE FROM recent_postings WHERE doc = ?", [doc])? == 0 {
            docs.insert(*doc);
            lists.extend(counts(&entry.terms).map(|(term, _)| (term, entry.scope)));
        }
    }
    for (term, scope) in lists {
        let touched =
            db.all("SELECT block, list FROM postings WHERE term = ? AND scope = ?", (term, scope), |row| {
                let (block, list): (i64, _) = (row.get(0)?, row.get_ref(1)?.as_blob()?);
                let stays = |posting: &Posting| !docs.contains(&posting.doc());
                Ok((!unpack(list).all(|posting| stays(&posting))).then(|| (block, pack(unpack(list).filter(stays)))))
            })?;
        touched.into_iter().flatten().try_for_each(|(block, list)| replace_block(db, term, scope, block, list))?;
    }
    Ok(())
}

/// Drops documents whose terms are no longer known, in one pass over a scope.
pub fn retain(db: &Connection, scope: Scope, stays: impl Fn(Doc) -> bool) -> Result<()> {
    merge(db, FxHashMap::default())?;
    let mut lengths = FxHashMap::default();
    let changed = db.all("SELECT term, block, list FROM postings WHERE scope = ?", [scope], |row| {
        let (term, block, list): (Term, i64, _) = (row.get(0)?, row.get(1)?, row.get_ref(2)?.as_blob()?);
        let kept = pack(
            unpack(list)
                .filter(|posting| stays(posting.doc()))
                .inspect(|posting| _ = lengths.insert(posting.doc(), posting.length())),
        );
        Ok((kept.len() < list.len()).then_some((term, block, kept)))
    })?;
    changed.into_iter().flatten().try_for_each(|(term, block, list)| replace_block(db, term, scope, block, list))?;
    db.run(
        "UPDATE index_totals SET docs = ?, length = ? WHERE scope = ?",
        (lengths.len() as i64, lengths.values().map(|&length| length as i64).sum::<i64>(), scope),
    )
    .map(drop)
}

fn replace_block(db: &Connection, term: Term, scope: Scope, block: i64, list: Vec<u8>) -> Result<()> {
    match list.is_empty() {
        true => db.run("DELETE FROM postings WHERE term = ? AND scope = ? AND block = ?", (term, scope, block)),
        false => db.run(PUT_BLOCK, (term, scope, block, list)),
    }
    .map(drop)
}

const PUT_BLOCK: &str = "INSERT OR REPLACE INTO postings VALUES (?, ?, ?, ?)";
const LAST_BLOCK: &str = "SELECT block, list FROM postings WHERE term = ? AND scope = ? ORDER BY block DESC LIMIT 1";

fn merge(db: &Connection, added: FxHashMap<Doc, Entry>) -> Result<()> {
    let mut entries = db.all("DELETE FROM recent_postings RETURNING doc, scope, length, terms", [], |row| {
        Ok((row.get::<_, Doc>(0)?, Entry { scope: row.get(1)?, length: row.get(2)?, terms: row.get(3)? }))
    })?;
    entries.extend(added);
    entries.sort_unstable_by_key(|&(doc, _)| doc);
    let mut lists: FxHashMap<(Term, Scope), Vec<u8>> = FxHashMap::default();
    for (doc, entry) in entries {
        for (term, count) in counts(&entry.terms) {
            lists
                .entry((term, entry.scope))
                .or_default()
                .extend(Posting::new(doc, count, entry.length).0.to_le_bytes());
        }
    }
    let mut lists: Vec<_> = lists.into_iter().collect();
    lists.sort_unstable_by_key(|&(key, _)| key);
    let (mut last_block, mut put_block) = (db.prepare_cached(LAST_BLOCK)?, db.prepare_cached(PUT_BLOCK)?);
    for ((term, scope), new) in lists {
        let last = last_block.query_map((term, scope), |row| Ok((row.get(0)?, row.get(1)?)))?.next().transpose()?;
        let (first, mut list): (i64, Vec<u8>) = last.unwrap_or_default();
        list.extend(new);
        for (block, chunk) in (first..).zip(list.chunks(BLOCK * 8)) {
            put_block.execute((term, scope, block, chunk))?;
        }
    }
    Ok(())
}

/// Reads the index of some scopes as one.
pub struct Reader<'a> {
    db: &'a Connection,
    scopes: Vec<Scope>,
    recent: Vec<(Doc, Entry)>,
    pub docs: usize,
    pub average_length: f32,
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a Connection, scopes: &[Scope]) -> Result<Self> {
        let mut totals = db.all("SELECT scope, docs, length FROM index_totals WHERE docs > 0", [], |row| {
            <(Scope, i64, i64)>::try_from(row)
        })?;
        totals.retain(|row| scopes.contains(&row.0));
        let scopes: Vec<Scope> = totals.iter().map(|row| row.0).collect();
        let (docs, length) = totals.iter().fold((0, 0), |sum, row| (sum.0 + row.1, sum.1 + row.2));
        let mut recent = db.all("SELECT doc, scope, length, terms FROM recent_postings", [], |row| {
            Ok((row.get(0)?, Entry { scope: row.get(1)?, length: row.get(2)?, terms: row.get(3)? }))
        })?;
        recent.retain(|(_, entry)| scopes.contains(&entry.scope));
        Ok(Self {
            db,
            scopes,
            recent,
            docs: docs as usize,
            average_length: (length as f32 / docs.max(1) as f32).max(1.0),
        })
    }

    fn each_recent(&self, terms: &[Term], mut visit: impl FnMut(usize, Posting)) {
        let wanted: FxHashMap<Term, usize> = terms.iter().copied().zip(0..).collect();
        for (doc, entry) in &self.recent {
            for (term, count) in counts(&entry.terms) {
                if let Some(&index) = wanted.get(&term) {
                    visit(index, Posting::new(*doc, count, entry.length));
                }
            }
        }
    }

    /// About how many documents hold each of these distinct terms, without reading their lists. Zero is exact.
    pub fn frequencies(&self, terms: &[Term]) -> Result<Vec<usize>> {
        let mut found = vec![0; terms.len()];
        self.each_recent(terms, |index, _| found[index] += 1);
        let mut last_block = self.db.prepare_cached(LAST_BLOCK)?;
        for (term, found) in terms.iter().zip(&mut found) {
            for scope in &self.scopes {
                if let Some(row) = last_block.query((term, scope))?.next()? {
                    *found += row.get::<_, i64>(0)? as usize * BLOCK + row.get_ref(1)?.as_blob()?.len() / 8;
                }
            }
        }
        Ok(found)
    }

    /// The postings of each of these distinct terms, in no promised order.
    pub fn postings(&self, terms: &[Term]) -> Result<Vec<Vec<Posting>>> {
        let mut lists = vec![Vec::new(); terms.len()];
        let mut blocks = self.db.prepare_cached("SELECT list FROM postings WHERE term = ? AND scope = ?")?;
        for (term, list) in terms.iter().zip(&mut lists) {
            for scope in &self.scopes {
                let mut rows = blocks.query((term, scope))?;
                while let Some(row) = rows.next()? {
                    list.extend(unpack(row.get_ref(0)?.as_blob()?));
                }
            }
        }
        self.each_recent(terms, |index, posting| lists[index].push(posting));
        Ok(lists)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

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
