//! Giving vectors to the records that have none.

use anyhow::Result;

use super::{Embedder, in_parallel};
use crate::store::{Sql, Store, index::Doc, record::Record};

/// Memories first, then the newest messages. Summaries and actions change too often, and are found by their words.
pub fn waiting(store: &Store) -> Result<Vec<Doc>> {
    store.column(
        "SELECT key FROM records WHERE key NOT IN (SELECT record FROM vectors) AND kind != 'summary' AND speaker IS NOT 'actions' \
         ORDER BY kind = 'message', key DESC",
        [],
    )
}

pub fn embed(store: &Store, embedder: &Embedder, keys: &[Doc], threads: usize) -> Result<()> {
    let records: Vec<Record> =
        keys.iter().filter_map(|&key| Record::at(store, key).transpose()).collect::<Result<_>>()?;
    let vectors = in_parallel(&records, threads, |record| embedder.embed(&record.prose()))?;
    // A record may have been edited or forgotten meanwhile.
    let sql = "INSERT OR IGNORE INTO vectors (record, project, vector) SELECT key, project, ? FROM records WHERE key = ? AND text = ? AND title IS ?";
    store.write(|writer| {
        let mut rows = records.iter().zip(&vectors);
        rows.try_for_each(|(record, vector)| {
            writer.run(sql, (bytemuck::cast_slice::<i8, u8>(vector), record.key, &record.text, &record.title)).map(drop)
        })
    })
}
