//! Looking terms up.

use anyhow::Result;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::{BLOCK, Doc, Entry, LAST_BLOCK, Posting, Scope, counts, unpack};
use crate::{store::Sql, text::terms::Term};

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
