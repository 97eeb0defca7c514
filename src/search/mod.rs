//! Finding records again, in two stages.
//!
//! [`candidates`] scores every document that shares a word with the [`Query`] or is close to it in meaning. [`rank`] reads
//! the best of them and adds what needs their text. Both fill in the same [`Signals`], whose sum is the one ranking
//! that every face shows.

mod candidates;
mod passage;
mod query;
mod rank;
mod recall;
mod signals;
mod similar;
mod typos;

use std::sync::Mutex;

use anyhow::Result;
use rusqlite::Connection;

pub use self::{
    query::Query,
    rank::Hit,
    signals::Signals,
    similar::{closest_memory, echoes},
    typos::Repair,
};
use crate::{
    meaning::{Embedder, Reranker, Vectors},
    store::{
        bm25::Bm25,
        index::{Reader, Scope},
        record::Kind,
    },
    system::locked,
    text::period::Period,
};

/// Notes are short and rarely repeat a word for emphasis, so repeats and length count for less than is usual.
const BM25: Bm25 = Bm25 { k1: 0.9, b: 0.4, budget: 300_000 };

pub struct Search<'a> {
    pub scopes: &'a [Scope],
    pub kind: Option<Kind>,
    pub period: Period,
    pub limit: usize,
}

/// The models, when they are there.
pub struct Meaning<'a> {
    pub embedder: &'a Embedder,
    pub vectors: &'a Mutex<Vectors>,
    pub reranker: Option<&'a Reranker>,
}

#[derive(Default)]
pub struct Found {
    pub hits: Vec<Hit>,
    pub repairs: Vec<Repair>,
    /// How many records there were to search.
    pub searched: usize,
    /// How many retired records would have matched.
    pub retired: usize,
}

impl Search<'_> {
    pub fn run(&self, db: &Connection, query: &mut Query, meaning: Option<Meaning>) -> Result<Found> {
        let index = Reader::new(db, self.scopes)?;
        let repairs = typos::repair(&index, query)?;
        let scores = BM25.score(&index, &query.weighted_terms())?;
        query.set_rarity(&scores.idf);
        let reranker = meaning.as_ref().and_then(|meaning| meaning.reranker);
        let candidates = match meaning {
            None => candidates::gather(db, self, query, &scores, None)?,
            Some(Meaning { embedder, vectors, .. }) => {
                let asked = embedder.embed_query(&query.text)?;
                candidates::gather(db, self, query, &scores, Some(&locked(vectors).compare(db, self.scopes, &asked)?))?
            }
        };
        let (hits, retired) = rank::best(db, query, candidates, self.limit, reranker)?;
        Ok(Found { hits, repairs, searched: index.docs, retired })
    }
}

/// Whether any record in `scopes` has a word of the query.
pub fn has_words(db: &Connection, scopes: &[Scope], query: &Query) -> Result<bool> {
    Ok(Reader::new(db, scopes)?.frequencies(&query.terms())?.iter().any(|&frequency| frequency > 0))
}
