//! Where a query's words stand in one text.

use std::ops::Range;

use super::query::{Query, Role};
use crate::text::{
    clip, one_line,
    terms::{is_stop_word, term_of},
    words::{Shape, each_word},
};

/// Ten hits then fit in about 3 KB.
const SNIPPET_BYTES: usize = 220;

struct Occurrence {
    /// Which word of the query.
    word: usize,
    /// How many words that are not stop words come before it.
    position: usize,
    at: Range<usize>,
}

pub struct Passages(Vec<Occurrence>);

impl Passages {
    pub fn find(query: &Query, text: &str) -> Self {
        let (mut found, mut position) = (Vec::new(), 0);
        // Stemming is the cost here, and it keeps a word's first letter.
        let initials = query.words.iter().fold(0u64, |set, word| set | 1 << (word.text.as_bytes()[0] & 63));
        each_word(text, |word| {
            let term = (initials >> (word.text.as_bytes()[0] & 63) & 1 == 1).then(|| term_of(word.text)).flatten();
            if let Some(index) = term.and_then(|term| query.words.iter().position(|wanted| wanted.term == term)) {
                found.push(Occurrence { word: index, position, at: word.at });
            }
            position += usize::from(matches!(word.shape, Shape::Plain | Shape::Part) && !is_stop_word(word.text));
        });
        Self(found)
    }

    /// The share of the query's neighbouring words that are neighbours here too, by rarity.
    pub fn phrase(&self, query: &Query) -> f32 {
        let typed: Vec<usize> = (0..query.words.len()).filter(|&at| query.words[at].role == Role::Word).collect();
        let (mut together, mut total) = (0.0, f32::EPSILON);
        for pair in typed.windows(2) {
            let weight = query.words[pair[0]].rarity + query.words[pair[1]].rarity;
            let closeness = |(at, first): (usize, &Occurrence)| {
                let near = &self.0[at.saturating_sub(3)..self.0.len().min(at + 4)];
                let gaps = near
                    .iter()
                    .filter(|second| second.word == pair[1])
                    .map(|second| second.position as isize - first.position as isize);
                gaps.map(|gap| if gap == 1 { 1.0 } else { 0.5 * f32::from(gap.abs() <= 3) }).fold(0.0, f32::max)
            };
            together += weight
                * self
                    .0
                    .iter()
                    .enumerate()
                    .filter(|(_, first)| first.word == pair[0])
                    .map(closeness)
                    .fold(0.0, f32::max);
            total += weight;
        }
        together / total
    }

    /// The stretch of `text` that holds most of the query, on one line.
    pub fn snippet(&self, query: &Query, text: &str) -> String {
        let value = |from: usize, start: usize| {
            let inside = self.0[from..].iter().take_while(|found| found.at.end <= start + SNIPPET_BYTES - 10);
            let words = inside.fold(0u64, |set, found| set | 1 << found.word);
            query
                .words
                .iter()
                .enumerate()
                .filter(|(at, _)| words >> at & 1 == 1)
                .map(|(_, word)| word.rarity)
                .sum::<f32>()
        };
        // The opening says what a record is about, so another stretch must be clearly better.
        let mut best = (1.3 * value(0, 0), 0);
        for (from, found) in self.0.iter().enumerate().take(500) {
            let start = lead_in(text, found.at.start);
            best = Some((value(from, start), start)).filter(|other| other.0 > best.0).unwrap_or(best);
        }
        match best.1 {
            start if start == 0 || text.len() <= SNIPPET_BYTES => one_line(text, SNIPPET_BYTES),
            start => clip(&format!("…{}", one_line(&text[start..], SNIPPET_BYTES)), SNIPPET_BYTES),
        }
    }
}

/// A little before `at`: the start of its sentence if that is near, or else of a word.
fn lead_in(text: &str, at: usize) -> usize {
    let from = text.floor_char_boundary(at.saturating_sub(60));
    let before = &text[from..at];
    let sentence = before.rfind('\n').max(before.rfind(". ")).map(|offset| offset + 1);
    from + sentence.or((from == 0).then_some(0)).or(before.find(' ')).unwrap_or(0)
}
