//! The ranking function.

use serde::Serialize;

/// Why a record ranks where it does. Each signal runs from 0 to about 1.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Signals {
    /// BM25 of its own words, against the best match.
    pub words: f32,
    /// How well the messages around it match. An answer rarely repeats its question.
    pub context: f32,
    /// How well its whole session matches.
    pub session: f32,
    /// Whether it is from the time that the query names.
    pub date: f32,
    /// How much of the query it has word for word, as with an error message.
    pub phrase: f32,
    /// Whether the query names its speaker.
    pub speaker: f32,
    /// How close it is in meaning, against the closest.
    pub meaning: f32,
    /// How well the reranker finds that it answers the query.
    pub answers: f32,
    /// A factor for what it is: a saved memory counts for more than talk, and replaced wording for less than current.
    pub standing: f32,
}

/// A memory has no neighbours or session to gain from, and someone judged it worth keeping.
pub const MEMORY_STANDING: f32 = 3.0;
/// A message that only asks matches the query best, and answers nothing.
pub const BARE_QUESTION: f32 = 0.6;
pub const REPLACED_WORDING: f32 = 0.6;

impl Signals {
    pub fn score(&self) -> f32 {
        // The reranker has read a record's words but not its session, so beside its judgement they count less and it more.
        let (own, session) = if self.answers > 0.0 { (0.35, 0.9) } else { (1.0, 0.6) };
        let around = self.context + session * self.session + 0.8 * self.speaker + 1.2 * self.date;
        self.standing * (own * (self.words + 0.2 * self.phrase) + around + 0.7 * self.meaning + 2.2 * self.answers)
    }
}

impl std::fmt::Display for Signals {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { words, context, session, date, phrase, speaker, meaning, answers, standing } = self;
        write!(
            out,
            "words {words:.2}, context {context:.2}, session {session:.2}, date {date:.2}, phrase {phrase:.2}, "
        )?;
        write!(out, "speaker {speaker:.2}, meaning {meaning:.2}, answers {answers:.2}, standing x{standing:.1}")
    }
}
