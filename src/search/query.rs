//! A question as terms and a period. No part of it is ever syntax.

use crate::{
    store::bm25::MAX_TERMS,
    text::{
        period::Period,
        terms::{Term, term_of},
        time::Time,
        words::{Shape, each_word},
    },
};

#[derive(Clone, Debug)]
pub struct QueryWord {
    pub text: String,
    pub term: Term,
    pub role: Role,
    /// Its idf, once the index was asked.
    pub rarity: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Word,
    /// A whole identifier, whose parts are words of the query too.
    Identifier,
    /// Two neighbouring words as one, which finds `precommit` for "pre-commit".
    Joined,
    /// Part of a date. It mostly says when a record was made, and only sometimes what it says.
    Date,
}

impl QueryWord {
    pub fn weight(&self) -> f32 {
        match self.role {
            Role::Word | Role::Identifier => 1.0,
            Role::Joined => 0.5,
            Role::Date => 0.3,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub text: String,
    /// Distinct, in the order typed.
    pub words: Vec<QueryWord>,
    pub period: Option<Period>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (period, date_at) = Period::find(text, || Time::now().local()).unzip();
        let (mut words, mut joined) = (Vec::new(), Vec::new());
        let mut seen = rustc_hash::FxHashSet::default();
        let mut add = |list: &mut Vec<QueryWord>, text: &str, role| {
            list.extend(term_of(text).filter(|&term| seen.insert(term)).map(|term| QueryWord {
                text: text.to_owned(),
                term,
                role,
                rarity: 0.0,
            }));
        };
        let (mut previous, mut previous_end, mut pairs) = (String::new(), 0, Vec::new());
        each_word(text, |word| {
            let in_date = date_at.as_ref().is_some_and(|at| at.contains(&word.at.start));
            match word.shape {
                Shape::Character => {}
                Shape::Whole => add(&mut words, word.text, Role::Identifier),
                _ => add(&mut words, word.text, if in_date { Role::Date } else { Role::Word }),
            }
            if word.shape == Shape::Plain
                && !in_date
                && word.text.is_ascii()
                && term_of(word.text).is_some()
                && pairs.len() < MAX_TERMS
            {
                pairs.extend(
                    (!previous.is_empty() && word.at.start == previous_end + 1)
                        .then(|| format!("{previous}{}", word.text)),
                );
                (previous, previous_end) = (word.text.to_owned(), word.at.end);
            }
        });
        pairs.iter().for_each(|pair| add(&mut joined, pair, Role::Joined));
        // A long text says what it wants at its start and its end; pasted material fills the middle.
        if words.len() > MAX_TERMS {
            words.drain(MAX_TERMS / 2..words.len() - MAX_TERMS / 2);
        }
        words.extend(joined);
        words.truncate(MAX_TERMS);
        Self { text: text.to_owned(), words, period }
    }

    pub fn terms(&self) -> Vec<Term> {
        self.words.iter().map(|word| word.term).collect()
    }

    pub(super) fn weighted_terms(&self) -> Vec<(Term, f32)> {
        self.words.iter().map(|word| (word.term, word.weight())).collect()
    }

    pub(super) fn set_rarity(&mut self, idf: &[f32]) {
        self.words.iter_mut().zip(idf).for_each(|(word, &idf)| word.rarity = idf);
    }

    /// Which of its words are in `text`, as a set of positions.
    pub(super) fn positions_of(&self, text: &str) -> u64 {
        let terms: Vec<Term> = crate::text::terms::Terms::of(text).counts().map(|(term, _)| term).collect();
        self.words
            .iter()
            .enumerate()
            .filter(|(_, word)| terms.contains(&word.term))
            .fold(0, |set, (at, _)| set | 1 << at)
    }

    /// How much of what was typed a set of positions covers, by rarity.
    pub(super) fn share_in(&self, set: u64) -> f32 {
        let rarity = |set: u64| {
            self.words
                .iter()
                .enumerate()
                .filter(|(at, word)| set >> at & 1 == 1 && word.role == Role::Word)
                .map(|(_, word)| word.rarity)
                .sum::<f32>()
        };
        rarity(set) / rarity(u64::MAX).max(f32::EPSILON)
    }

    pub(super) fn typed_words(&self) -> usize {
        self.words.iter().filter(|word| word.role == Role::Word).count()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_gives_a_bounded_set_of_distinct_terms(text in "([a-zA-Z]{1,5}[ _-]|\\PC){0,200}") {
            let terms = Query::parse(&text).terms();
            prop_assert!(terms.len() <= MAX_TERMS);
            prop_assert_eq!(terms.iter().collect::<std::collections::HashSet<_>>().len(), terms.len());
        }
    }
}
