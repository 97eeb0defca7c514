//! Ranking files for a query: by their best chunks, what they define, and what they are called.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{CodeIndex, View, chunks::defining};
use crate::{
    store::{
        bm25::{Bm25, MAX_TERMS},
        index::Reader,
    },
    text::{
        terms::{Term, Terms, term_of},
        words::{Shape, each_word},
    },
};

/// How many of the best files by content get the signals that need their path.
const CANDIDATES: usize = 300;
/// What a file gains from its best chunk, its second best, and so on.
const CHUNK_SHARES: [f32; 4] = [1.0, 0.45, 0.22, 0.11];
const ASIDES: &str = "test tests testing testdata spec specs fixtures mocks example examples sample samples bench benches benchmark benchmarks \
    vendor vendored third doc docs changelog";

pub struct Question<'a> {
    pub text: &'a str,
    /// Each term, and how rare it is in this repository.
    pub terms: Vec<(Term, f32)>,
    /// Names that may be defined somewhere, and how sure it is that the query means one.
    pub symbols: Vec<(&'a str, f32)>,
}

pub struct RankedFile<'a> {
    pub blob: i64,
    pub path: &'a [u8],
    pub score: f32,
    /// Positions and scores of its best chunks, best first.
    pub chunks: Vec<(usize, f32)>,
}

impl<'a> Question<'a> {
    fn parse(text: &'a str) -> Self {
        let mut terms: Vec<(Term, f32)> = Vec::new();
        each_word(text, |word| {
            terms.extend(
                term_of(word.text)
                    .filter(|&term| {
                        word.shape != Shape::Character
                            && terms.len() < MAX_TERMS
                            && terms.iter().all(|known| known.0 != term)
                    })
                    .map(|term| (term, 1.0)),
            )
        });
        let names: Vec<&str> = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|name| !name.is_empty())
            .take(MAX_TERMS)
            .collect();
        let is_code = |name: &str| {
            name.trim_matches('_').contains('_')
                || (name.chars().skip(1).any(char::is_uppercase) && name.chars().any(char::is_lowercase))
        };
        let sureness = |(at, &name): (usize, &&'a str)| match () {
            _ if !text.trim().contains(' ') => Some((name, if at + 1 == names.len() { 1.0 } else { 0.5 })),
            _ if is_code(name) => Some((name, 0.6)),
            _ if at > 0 && name.starts_with(char::is_uppercase) && name.chars().any(char::is_lowercase) => {
                Some((name, 0.25))
            }
            _ => None,
        };
        let mut symbols: Vec<(&str, f32)> = names.iter().enumerate().filter_map(sureness).collect();
        symbols.sort_by_key(|&(name, _)| defining(name));
        symbols.dedup_by_key(|&mut (name, _)| defining(name));
        Self { text, terms, symbols }
    }

    fn has(&self, term: Term) -> bool {
        self.terms.iter().any(|known| known.0 == term)
    }

    /// The share of a name's words that the query has.
    fn share_of(&self, name: &str) -> f32 {
        let (mut matched, mut words, mut is_whole) = (0.0, 0f32, false);
        each_word(name, |word| match (term_of(word.text), word.shape) {
            (Some(term), Shape::Whole) => is_whole |= self.has(term) && word.at.len() == name.len(),
            (Some(term), _) => {
                (matched, words) = (matched + f32::from(self.has(term) || self.has_compound(word.text)), words + 1.0)
            }
            _ => {}
        });
        if is_whole { 1.0 } else { matched / words.max(1.0) }
    }

    /// File names run words together: `cookiejar`, `urldispatcher`.
    fn has_compound(&self, word: &str) -> bool {
        let has = |part: &str| term_of(part).is_some_and(|term| self.has(term));
        word.is_ascii() && (3..word.len().saturating_sub(2)).any(|at| has(&word[..at]) && has(&word[at..]))
    }

    /// What a file's path adds to its score, and the factor for tests and the like that the query does not ask for.
    fn judge_path(&self, path: &str) -> (f32, f32) {
        let mut parts = path.rsplit('/');
        let file = parts.next().unwrap_or(path);
        let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
        let name =
            if ["mod", "index", "lib", "__init__"].contains(&stem) { parts.next().unwrap_or(stem) } else { stem };
        let bonus = 0.6 * self.share_of(name) + 0.3 * parts.map(|folder| self.share_of(folder)).fold(0.0, f32::max);
        let mut is_aside = ["md", "rst", "txt"].contains(&extension.to_ascii_lowercase().as_str());
        let mut is_asked_for = self.share_of(file) == 1.0;
        each_word(path, |word| {
            if ASIDES.split(' ').any(|aside| aside == word.text) {
                (is_aside, is_asked_for) =
                    (true, is_asked_for || term_of(word.text).is_some_and(|term| self.has(term)));
            }
        });
        let factor = match () {
            _ if is_asked_for => 1.0,
            _ if is_aside => 0.3,
            _ if ["toml", "json", "yaml", "yml", "cfg", "ini"].contains(&extension) => 0.7,
            _ => 1.0,
        };
        (bonus, factor)
    }

    /// How much of the query a line has, by rarity.
    pub fn weight_of(&self, line: &str) -> f32 {
        Terms::of(line)
            .counts()
            .filter_map(|(term, _)| self.terms.iter().find(|known| known.0 == term))
            .map(|known| known.1)
            .sum()
    }
}

impl CodeIndex {
    /// Files in order, among those whose path `is_wanted`.
    pub(super) fn rank<'a>(
        &self,
        view: &'a View,
        text: &'a str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(Question<'a>, Vec<RankedFile<'a>>)> {
        let (mut question, index) = (Question::parse(text), Reader::new(&self.db, &[0])?);
        let scores = Bm25 { k1: 1.4, b: 0.75, budget: 400_000 }.score(&index, &question.terms)?;
        question.terms.iter_mut().zip(&scores.idf).for_each(|(term, &idf)| term.1 = idf);
        let mut by_blob: FxHashMap<i64, Vec<(usize, f32)>> = FxHashMap::default();
        scores.matches.iter().for_each(|found| {
            by_blob.entry(found.doc.group()).or_default().push((found.doc.position() as usize, found.score))
        });
        let mut defined: FxHashMap<i64, (usize, f32)> = FxHashMap::default();
        for (postings, &(_, sureness)) in index
            .postings(&question.symbols.iter().map(|(name, _)| defining(name)).collect::<Vec<_>>())?
            .iter()
            .zip(&question.symbols)
        {
            // A name that is defined all over says little about any one place.
            let gain = sureness * if sureness < 1.0 { (3.0 / postings.len() as f32).sqrt().min(1.0) } else { 1.0 };
            for doc in postings.iter().map(|posting| posting.doc()) {
                let best = defined.entry(doc.group()).or_default();
                *best = if gain > best.1 { (doc.position() as usize, gain) } else { *best };
                by_blob.entry(doc.group()).or_default();
            }
        }
        let matching = view.files.iter().filter_map(|(blob, path)| {
            Some(RankedFile { blob: *blob, path, score: 0.0, chunks: by_blob.get(blob)?.clone() })
        });
        let mut files: Vec<RankedFile> =
            matching.filter(|file| is_wanted(&String::from_utf8_lossy(file.path))).collect();
        let best = files.iter().flat_map(|file| &file.chunks).map(|chunk| chunk.1).fold(f32::EPSILON, f32::max);
        for file in &mut files {
            file.chunks.iter_mut().for_each(|chunk| chunk.1 /= best);
            file.chunks.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
            file.score = file.chunks.iter().zip(CHUNK_SHARES).map(|(chunk, share)| chunk.1 * share).sum();
            if let Some(&(position, gain)) = defined.get(&file.blob) {
                let own =
                    file.chunks.iter().position(|chunk| chunk.0 == position).map_or(0.0, |at| file.chunks.remove(at).1);
                file.chunks.insert(file.chunks.partition_point(|chunk| chunk.1 > own + gain), (position, own + gain));
                file.score += gain;
            }
        }
        files.sort_by(|a, b| b.score.total_cmp(&a.score));
        files.truncate(CANDIDATES);
        for file in &mut files {
            let (bonus, factor) = question.judge_path(&String::from_utf8_lossy(file.path));
            file.score = (file.score + bonus) * factor;
        }
        files.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok((question, files))
    }
}
