//! BM25 over the word index, for single documents and for their groups in the same pass.

use anyhow::Result;

use super::index::{Doc, Reader};
use crate::text::terms::Term;

/// A match notes its terms in a 64-bit set.
pub const MAX_TERMS: usize = 64;

#[derive(Clone, Copy)]
pub struct Bm25 {
    /// How slowly repeats of a term stop counting.
    pub k1: f32,
    /// How much a long document is held back.
    pub b: f32,
    /// Postings to read at most. The most common terms, which say least, are dropped to stay within it.
    pub budget: usize,
}

#[derive(Clone, Copy)]
pub struct Match {
    pub doc: Doc,
    pub score: f32,
    /// Bit `n` is set if it holds the query's term `n`.
    pub terms: u64,
}

#[derive(Default)]
pub struct Scores {
    /// In document order.
    pub matches: Vec<Match>,
    /// Each group scored as one long document, in group order.
    pub groups: Vec<(i64, f32)>,
    /// The rarity of each query term; zero for one that was dropped.
    pub idf: Vec<f32>,
}

impl Bm25 {
    /// `query` is up to [`MAX_TERMS`] distinct terms with their weights.
    pub fn score(self, index: &Reader, query: &[(Term, f32)]) -> Result<Scores> {
        let terms: Vec<Term> = query.iter().map(|&(term, _)| term).collect();
        let affordable = self.affordable(&index.frequencies(&terms)?);
        let lists = index.postings(&affordable.iter().map(|&at| terms[at]).collect::<Vec<_>>())?;
        let mut scores = Scores { idf: vec![0.0; terms.len()], ..Scores::default() };
        let mut entries = Vec::with_capacity(lists.iter().map(Vec::len).sum());
        for (&at, list) in affordable.iter().zip(lists) {
            scores.idf[at] = idf(index.docs, list.len());
            entries.extend(list.into_iter().map(|posting| (posting, at as u8)));
        }
        // The lists are nearly in order already, and the stable sort merges such runs.
        entries.sort_by_key(|(posting, _)| posting.doc());

        let weights: Vec<f32> = query.iter().zip(&scores.idf).map(|((_, weight), idf)| weight * idf).collect();
        let mut group_counts = vec![0.0; terms.len()];
        scores.matches.reserve(entries.len());
        for group in entries.chunk_by(|a, b| a.0.doc().group() == b.0.doc().group()) {
            for postings in group.chunk_by(|a, b| a.0.doc() == b.0.doc()) {
                let first = postings[0].0;
                let damping = self.k1 * (1.0 - self.b + self.b * first.length() / index.average_length);
                let mut found = Match { doc: first.doc(), score: 0.0, terms: 0 };
                for &(posting, at) in postings {
                    let count = f32::from(posting.count());
                    found.score += weights[usize::from(at)] * count / (count + damping);
                    found.terms |= 1 << at;
                    group_counts[usize::from(at)] += count;
                }
                scores.matches.push(found);
            }
            let score =
                weights.iter().zip(&group_counts).map(|(weight, count)| weight * count / (count + self.k1)).sum();
            scores.groups.push((group[0].0.doc().group(), score));
            group_counts.fill(0.0);
        }
        Ok(scores)
    }

    /// The positions of the terms to read, rarest first. The rarest that occurs at all is read whatever it costs.
    fn affordable(self, frequencies: &[usize]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..frequencies.len()).collect();
        order.sort_by_key(|&at| frequencies[at]);
        let mut spent = 0;
        order.retain(|&at| {
            spent += frequencies[at];
            spent <= self.budget || spent == frequencies[at]
        });
        order
    }
}

fn idf(docs: usize, holding: usize) -> f32 {
    (1.0 + (docs.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln()
}
