//! A word that no record has becomes its most common neighbour, one keystroke away.

use anyhow::Result;
use serde::Serialize;

use super::query::{Query, Role};
use crate::{
    store::index::Reader,
    text::terms::{Term, exact_term, is_stop_word, stem},
};

/// A query with more unknown words than this is about something else, not mistyped.
const MOST_REPAIRS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Repair {
    pub typed: String,
    pub searched: String,
}

pub fn repair(index: &Reader, query: &mut Query) -> Result<Vec<Repair>> {
    let frequencies = index.frequencies(&query.terms())?;
    let repairable = |text: &str| (4..=24).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let unknown: Vec<usize> = (0..query.words.len())
        .filter(|&at| frequencies[at] == 0 && query.words[at].role == Role::Word && repairable(&query.words[at].text))
        .collect();
    let mut repairs = Vec::new();
    for &at in unknown.iter().filter(|_| unknown.len() <= MOST_REPAIRS) {
        let taken = query.terms();
        let mut options: Vec<(Term, String)> =
            neighbours(&query.words[at].text).map(|word| (exact_term(&stem(&word)), word)).collect();
        options.retain(|(term, word)| !taken.contains(term) && !is_stop_word(word));
        options.sort_by_key(|&(term, _)| term);
        options.dedup_by_key(|&mut (term, _)| term);
        let frequencies = index.frequencies(&options.iter().map(|&(term, _)| term).collect::<Vec<_>>())?;
        if let Some(((term, text), _)) =
            options.into_iter().zip(frequencies).filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count)
        {
            let word = &mut query.words[at];
            repairs.push(Repair { typed: std::mem::replace(&mut word.text, text.clone()), searched: text });
            word.term = term;
        }
    }
    // The models read the text.
    repairs.iter().for_each(|repair| query.text = query.text.replace(&repair.typed, &repair.searched));
    Ok(repairs)
}

/// Likelier slips come first. Short words have many real neighbours, so fewer slips are considered for them.
fn neighbours(word: &str) -> impl Iterator<Item = String> {
    let length = word.len();
    let letters = |at: usize| ('a'..='z').map(move |letter| (at, letter));
    let swapped =
        (1..length).map(move |at| [&word[..at - 1], &word[at..=at], &word[at - 1..at], &word[at + 1..]].concat());
    let doubled = (1..length).filter(move |_| length > 4).map(move |at| [&word[..at], &word[at + 1..]].concat());
    let missed =
        (1..=length).flat_map(letters).map(move |(at, letter)| format!("{}{letter}{}", &word[..at], &word[at..]));
    let wrong = (1..length)
        .filter(move |_| length > 4)
        .flat_map(letters)
        .map(move |(at, letter)| format!("{}{letter}{}", &word[..at], &word[at + 1..]));
    swapped.chain(doubled).chain(missed).chain(wrong)
}
