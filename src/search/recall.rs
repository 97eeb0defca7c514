//! Notes to offer for a prompt, unasked. A wrong one costs the agent's attention, so the bar is far higher than for search.
//!
//! A record qualifies when the words it shares with the prompt, or with one of its sentences, are both too rare to be
//! chance in a store of this size and a good part of what was asked.

use anyhow::Result;
use rusqlite::Connection;

use super::{
    BM25, Hit, Query, Search, candidates,
    query::{QueryWord, Role},
    rank, typos,
};
use crate::{
    store::{
        bm25::Bm25,
        index::{Doc, Reader},
    },
    text::terms::stem,
};

/// In a store this small, a word's count says as much about its rarity as the guess from [`is_everyday`].
const TRUSTED_SIZE: f32 = 200.0;

/// In a small store one word can be enough, but only if it is this much of what was asked.
const SOLE_SHARE: f32 = 0.42;
const TWO_WORDS: f32 = 6.0;

impl Search<'_> {
    pub fn recall(&self, db: &Connection, prompt: &str, is_wanted: impl Fn(Doc) -> bool) -> Result<Vec<Hit>> {
        let sentences = outer_sentences(prompt);
        let (index, mut query) = (Reader::new(db, self.scopes)?, Query::parse(&sentences.join("\n")));
        if query.typed_words() <= 6 {
            typos::repair(&index, &mut query)?;
        }
        let mut scores = Bm25 { budget: 20_000, ..BM25 }.score(&index, &query.weighted_terms())?;
        query.set_rarity(&scores.idf);
        let docs = index.docs.max(1) as f32;
        let weights: Vec<f32> = query.words.iter().map(|word| weight(word, docs)).collect();
        let sum = |set: u64| {
            weights.iter().enumerate().filter(|(at, _)| set >> at & 1 == 1).map(|(_, weight)| weight).sum::<f32>()
        };
        let (enough, share) = (2.5 + 0.8 * docs.ln().max(1.5), (0.2 + 0.04 * docs.ln()).min(0.55));
        let parts = sentences
            .iter()
            .filter(|_| sentences.len() > 1)
            .map(|sentence| query.positions_of(sentence))
            .chain([u64::MAX]);
        let parts: Vec<(u64, f32)> =
            parts.map(|set| (set, enough.max(share * sum(set)).max((SOLE_SHARE * sum(set)).min(TWO_WORDS)))).collect();
        let mut verdicts = rustc_hash::FxHashMap::default();
        let mut qualifies = |terms: u64| {
            *verdicts.entry(terms).or_insert_with(|| parts.iter().any(|&(set, bar)| sum(terms & set) >= bar))
        };
        scores.matches.retain(|found| qualifies(found.terms) && is_wanted(found.doc));
        if scores.matches.is_empty() {
            return Ok(Vec::new());
        }
        query.period = None;
        let mut candidates = candidates::gather(db, self, &query, &scores, None)?;
        candidates.retain(|candidate| candidate.terms != 0);
        Ok(rank::best(db, &query, candidates, self.limit, None)?.0)
    }
}

/// People say what they want first or last, and paste in between.
fn outer_sentences(prompt: &str) -> Vec<&str> {
    let sentences = prompt
        .split(['\n', '?', '!', '。'])
        .flat_map(|line| line.split(". "))
        .map(str::trim)
        .filter(|sentence| !sentence.is_empty());
    let mut sentences: Vec<&str> = sentences.collect();
    if sentences.len() > 6 {
        sentences.drain(3..sentences.len() - 3);
    }
    sentences.into_iter().flat_map(ends).collect()
}

fn ends(sentence: &str) -> Vec<&str> {
    const END: usize = 300;
    match sentence.len() {
        length if length <= 2 * END => vec![sentence],
        length => vec![
            &sentence[..sentence.floor_char_boundary(END)],
            &sentence[sentence.floor_char_boundary(length - END)..],
        ],
    }
}

/// How much sharing this word says.
fn weight(word: &QueryWord, docs: f32) -> f32 {
    let counted = word.rarity.min(docs.ln() + 0.5);
    let rarity = (docs * counted + TRUSTED_SIZE * 4.5) / (docs + TRUSTED_SIZE);
    match word.role {
        Role::Word if word.rarity > 0.0 => rarity * if is_everyday(&word.text) { 0.25 } else { 1.0 },
        _ => 0.0,
    }
}

/// Words that any request to a coding agent may have, whatever it is about.
fn is_everyday(word: &str) -> bool {
    const STEMS: &str = "actual add after again ahead all alreadi anoth anymor anyth back bad befor better break bug chang check code come continu \
        creat els error everyth explain fail file find fine first fix function get give go good great happen help hey hi idea instead issu keep know \
        last let like line littl look lot make mayb mean more much need new next no not noth now off ok okay one onli other out over pleas problem \
        put quick realli right run same say see seem show someth sound start still stop sure take tell test thank thing think time today tri up updat \
        use wait want way well work write wrong yeah yes yet";
    let stem = stem(word);
    word.bytes().all(|byte| byte.is_ascii_digit()) && word.len() < 3
        || STEMS.split(' ').any(|everyday| everyday == stem)
}
