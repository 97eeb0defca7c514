//! Adding and removing documents.

use anyhow::Result;
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BLOCK, Doc, Entry, LAST_BLOCK, Posting, Scope, counts, pack, unpack};
use crate::{
    store::Sql,
    text::terms::{Term, Terms},
};

/// How many postings may wait before they are merged.
const RECENT: usize = 8192;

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

    pub(in crate::store) fn apply(self, db: &Connection) -> Result<()> {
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
