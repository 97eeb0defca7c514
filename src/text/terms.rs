//! Words as the index knows them: stemmed, hashed, and without the words that every sentence has.
//!
//! Stored indexes depend on these rules, so a change here or in `words` needs a migration that rebuilds them.

use std::cell::RefCell;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::words::{Shape, each_word};

pub type Term = i64;

/// The term for a word from [`each_word`], or `None` for a stop word.
pub fn term_of(word: &str) -> Option<Term> {
    // Stemming costs ten times a look-up, and most words come again.
    thread_local!(static SEEN: RefCell<FxHashMap<u64, Option<Term>>> = RefCell::default());
    SEEN.with_borrow_mut(|seen| {
        if seen.len() >= 100_000 {
            seen.clear();
        }
        *seen.entry(xxh3_64(word.as_bytes())).or_insert_with(|| (!is_stop_word(word)).then(|| exact_term(&stem(word))))
    })
}

/// The term for exactly this text.
pub fn exact_term(text: &str) -> Term {
    xxh3_64(text.as_bytes()).cast_signed()
}

pub fn stem(word: &str) -> String {
    if word.len() > 32 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.to_owned();
    }
    Stemmer::create(Algorithm::English).stem(base_form(word)).into_owned()
}

/// A document's terms and how often each occurs.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    counts: FxHashMap<Term, u8>,
    length: u32,
}

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut terms = Self::default();
        terms.counts.reserve((text.len() / 8).min(512));
        terms.add_text(text, 1);
        terms
    }

    /// Adds each word of `text` as if it stood there `weight` times.
    pub fn add_text(&mut self, text: &str, weight: u8) {
        each_word(text, |word| {
            if let Some(term) = term_of(word.text) {
                self.add(term, weight);
                self.length += u32::from(matches!(word.shape, Shape::Plain | Shape::Part));
            }
        });
    }

    pub fn add(&mut self, term: Term, weight: u8) {
        let count = self.counts.entry(term).or_default();
        *count = count.saturating_add(weight);
    }

    /// Makes each term count for as little as it would in a document `times` as long.
    pub fn dilute(&mut self, times: u32) {
        self.length *= times;
    }

    pub fn counts(&self) -> impl ExactSizeIterator<Item = (Term, u8)> {
        self.counts.iter().map(|(&term, &count)| (term, count))
    }

    pub fn length(&self) -> u32 {
        self.length
    }

    /// From 0 for documents with no term in common to 1 for documents with the same terms.
    pub fn likeness(&self, other: &Self) -> f32 {
        let shared = self.counts.keys().filter(|term| other.counts.contains_key(term)).count();
        shared as f32 / ((self.counts.len() * other.counts.len()).max(1) as f32).sqrt()
    }
}

#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "also" | "am" | "an" | "and" | "any" | "are" | "aren" | "as" | "at" | "be" | "been" | "being" | "but"
        | "by" | "can" | "could" | "couldn" | "d" | "did" | "didn" | "do" | "does" | "doesn" | "doing" | "don" | "for" | "from"
        | "had" | "has" | "hasn" | "have" | "haven" | "having" | "he" | "her" | "here" | "hers" | "him" | "his" | "how" | "i"
        | "if" | "in" | "into" | "is" | "isn" | "it" | "its" | "just" | "ll" | "m" | "me" | "might" | "my" | "of" | "on" | "or"
        | "our" | "ours" | "re" | "s" | "shall" | "she" | "should" | "shouldn" | "so" | "some" | "such" | "t" | "than" | "that"
        | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "too" | "us" | "ve" | "very"
        | "was" | "wasn" | "we" | "were" | "weren" | "what" | "when" | "where" | "which" | "who" | "whom" | "whose" | "why"
        | "will" | "with" | "would" | "wouldn" | "you" | "your" | "yours")
}

/// Forms that the stemmer cannot join: notes say "built" and "db" where questions say "build" and "database".
#[rustfmt::skip]
fn base_form(word: &str) -> &str {
    match word {
        "ate" | "eaten" => "eat", "became" => "become", "began" | "begun" => "begin", "bought" => "buy",
        "broke" | "broken" => "break", "brought" => "bring", "built" => "build", "came" => "come", "caught" => "catch",
        "children" => "child", "chose" | "chosen" => "choose", "drew" | "drawn" => "draw", "drove" | "driven" => "drive",
        "fell" | "fallen" => "fall", "felt" => "feel", "forgot" | "forgotten" => "forget", "found" => "find",
        "froze" | "frozen" => "freeze", "gave" | "given" => "give", "got" | "gotten" => "get", "grew" | "grown" => "grow",
        "heard" => "hear", "held" => "hold", "hid" | "hidden" => "hide", "hung" => "hang", "indices" => "index",
        "kept" => "keep", "knew" | "known" => "know", "learnt" => "learn", "lost" => "lose", "made" => "make",
        "meant" => "mean", "met" => "meet", "overwrote" | "overwritten" => "overwrite", "paid" => "pay", "ran" => "run",
        "rebuilt" => "rebuild", "rewrote" | "rewritten" => "rewrite", "said" => "say", "saw" | "seen" => "see",
        "sent" => "send", "shown" => "show", "slept" => "sleep", "sold" => "sell", "spent" => "spend",
        "spoke" | "spoken" => "speak", "taught" => "teach", "thought" => "think", "threw" | "thrown" => "throw",
        "told" => "tell", "took" | "taken" => "take", "understood" => "understand", "went" | "gone" | "goes" => "go",
        "wrote" | "written" => "write",

        "addr" => "address", "app" | "apps" => "application", "arg" | "args" => "argument", "attr" | "attrs" => "attribute",
        "auth" => "authentication", "cfg" | "config" | "configs" => "configuration", "cmd" => "command", "conn" => "connection",
        "ctx" => "context", "db" | "dbs" => "database", "dep" | "deps" => "dependency", "dir" | "dirs" => "directory",
        "doc" | "docs" => "documentation", "env" => "environment", "err" => "error", "func" => "function",
        "init" => "initialize", "k8s" => "kubernetes", "lib" | "libs" => "library", "msg" => "message",
        "param" | "params" => "parameter", "perf" => "performance", "pkg" => "package", "postgresql" => "postgres",
        "prod" => "production", "repo" | "repos" => "repository", "req" => "request", "resp" => "response",
        "util" | "utils" => "utility", "var" | "vars" => "variable",
        _ => word,
    }
}
