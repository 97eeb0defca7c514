//! Memories that say much the same as another.

use anyhow::Result;
use rusqlite::Connection;

use super::BM25;
use crate::store::{
    Sql,
    bm25::{Bm25, MAX_TERMS},
    index::Reader,
    record::{Record, Status},
};
use crate::text::terms::Terms;

const CLOSE: f32 = 0.4;

/// The earlier memory, still current, that is most like `memory`, with their likeness, if any is close.
pub fn closest_memory(db: &Connection, index: &Reader, memory: &Record) -> Result<Option<(Record, f32)>> {
    let terms = memory.terms();
    let query: Vec<_> = terms.counts().take(MAX_TERMS).map(|(term, _)| (term, 1.0)).collect();
    let mut matches = Bm25 { budget: 3000, ..BM25 }.score(index, &query)?.matches;
    matches.retain(|found| found.doc < memory.key);
    matches.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
    let mut closest = None;
    for found in matches.iter().take(8) {
        let Some(other) = Record::at(db, found.doc)?.filter(|other| other.status == Status::Current) else { continue };
        let likeness = terms.likeness(&other.terms());
        if likeness >= closest.as_ref().map_or(CLOSE, |&(_, best)| best) {
            closest = Some((other, likeness));
        }
    }
    Ok(closest)
}

/// Other records, of any project, that hold nearly all the words of one of `records`.
pub fn echoes(db: &Connection, records: &[Record]) -> Result<Vec<Record>> {
    const MOST: usize = 20;
    let index = Reader::new(db, &db.column("SELECT scope FROM index_totals", [])?)?;
    let mut echoes: Vec<Record> = Vec::new();
    for record in records.iter().take(MOST) {
        let query: Vec<_> = Terms::of(&record.text).counts().take(MAX_TERMS).map(|(term, _)| (term, 1.0)).collect();
        let matches = BM25.score(&index, &query)?.matches;
        for found in matches.iter().filter(|found| found.terms.count_ones() as usize * 10 >= query.len() * 9) {
            // A summary is made again from the messages that are left.
            let is_listed = records.iter().chain(&echoes).any(|listed| listed.key == found.doc);
            if echoes.len() < MOST && !is_listed && found.doc.position() > 0 {
                echoes.extend(Record::at(db, found.doc)?);
            }
        }
    }
    Ok(echoes)
}
