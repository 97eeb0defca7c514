//! The first stage: all that can be said of a document without reading it.

use anyhow::Result;
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Query, Search,
    signals::{MEMORY_STANDING, Signals},
};
use crate::{
    meaning::Similarities,
    store::{
        Sql,
        bm25::{Match, Scores},
        index::{Doc, Scope},
        record::Kind,
    },
    text::{period::Period, time::Time},
};

/// What a message gains from a match this many positions away.
const CONTEXT: [(i64, f32); 4] = [(-2, 0.3), (-1, 0.4), (1, 0.2), (2, 0.1)];
/// Below this cosine, a record that shares no word with the query is about something else.
const RELATED: f32 = 0.25;
/// Things are often written down a few days after they happen.
const LATE_REPORTS: i64 = 4 * Time::DAY;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub doc: Doc,
    pub signals: Signals,
    /// The query terms that it holds.
    pub terms: u64,
}

pub fn gather(
    db: &Connection,
    search: &Search,
    query: &Query,
    scores: &Scores,
    similarities: Option<&Similarities>,
) -> Result<Vec<Candidate>> {
    let filter = Filter::new(db, search)?;
    let dates = query.period.map(|period| dated(db, search.scopes, period)).transpose()?.unwrap_or_default();
    let scorer = Scorer::new(scores, &filter, &dates);
    let mut candidates = Vec::with_capacity(scores.matches.len());
    for (at, found) in scores.matches.iter().enumerate() {
        candidates.extend(filter.allows(found.doc).then(|| scorer.candidate(found.doc, at)));
        // The reply to a message that matches well may be the answer, though it shares no word with the question.
        let reply = Doc(found.doc.0 + 1);
        let is_promising = found.doc.group() > 0 && found.terms.count_ones() > 1 && found.score > 0.4 * scorer.best;
        if is_promising && scores.matches.get(at + 1).is_none_or(|next| next.doc != reply) && filter.allows(reply) {
            candidates.push(scorer.candidate(reply, at + 1));
        }
    }
    // "What did we do yesterday" has little but its date.
    if !dates.is_empty() && query.typed_words() <= 2 {
        let listed: FxHashSet<Doc> = candidates.iter().map(|candidate| candidate.doc).collect();
        let unlisted = dates.iter().filter(|&(doc, &date)| date == 1.0 && !listed.contains(doc) && filter.allows(*doc));
        candidates.extend(unlisted.map(|(&doc, _)| {
            let mut candidate = scorer.candidate(doc, scores.matches.partition_point(|found| found.doc < doc));
            candidate.signals.date = if doc.position() == 0 { 0.9 } else { 0.5 };
            candidate
        }));
    }
    if let Some(similarities) = similarities.filter(|similarities| similarities.count > 0) {
        add_meaning(&mut candidates, similarities, &scorer, &filter, query);
    }
    Ok(candidates)
}

/// Adds the records that are close in meaning only, and gives every candidate its closeness.
fn add_meaning(
    candidates: &mut Vec<Candidate>,
    similarities: &Similarities,
    scorer: &Scorer,
    filter: &Filter,
    query: &Query,
) {
    let near = similarities.nearest.iter().filter(|&&(doc, cosine)| cosine >= RELATED && filter.allows(doc));
    let mut unlisted: FxHashSet<Doc> = near.map(|&(doc, _)| doc).collect();
    candidates.iter().for_each(|candidate| _ = unlisted.remove(&candidate.doc));
    candidates.extend(
        unlisted
            .into_iter()
            .map(|doc| scorer.candidate(doc, scorer.scores.matches.partition_point(|found| found.doc < doc))),
    );
    // The mean of a few records says little about what "unrelated" looks like.
    let usual = if similarities.count < 50 { similarities.mean.min(0.1) } else { similarities.mean };
    let range = (similarities.nearest[0].1 - usual).max(0.2);
    // The less of the query the best match has, the likelier it is that the answer is in other words.
    let best = candidates.iter().max_by(|a, b| a.signals.words.total_cmp(&b.signals.words));
    let trust = 1.6 - best.map_or(0.0, |best| query.share_in(best.terms));
    let closeness = |doc| similarities.of(doc).map(|cosine| ((cosine - usual) / range).max(0.0));
    for Candidate { doc, signals, .. } in candidates {
        // A record that has no vector yet must not sink for it.
        signals.meaning = trust * closeness(*doc).unwrap_or(0.7 * signals.words);
    }
}

struct Scorer<'a> {
    scores: &'a Scores,
    dates: &'a FxHashMap<Doc, f32>,
    best: f32,
    best_session: f32,
}

impl<'a> Scorer<'a> {
    fn new(scores: &'a Scores, filter: &Filter, dates: &'a FxHashMap<Doc, f32>) -> Self {
        let best = scores
            .matches
            .iter()
            .filter(|found| filter.allows(found.doc))
            .map(|found| found.score)
            .fold(f32::EPSILON, f32::max);
        let best_session =
            scores.groups.iter().filter(|group| group.0 > 0).map(|group| group.1).fold(f32::EPSILON, f32::max);
        Self { scores, dates, best, best_session }
    }

    /// `at` is where `doc` is, or would be, among the matches.
    fn candidate(&self, doc: Doc, at: usize) -> Candidate {
        let Scores { matches, groups, .. } = self.scores;
        let own = matches.get(at).filter(|found| found.doc == doc);
        let mut signals = Signals {
            words: own.map_or(0.0, |found| found.score / self.best),
            date: self.dates.get(&doc).copied().unwrap_or(0.0),
            standing: if doc.group() == 0 { MEMORY_STANDING } else { 1.0 },
            ..Signals::default()
        };
        if doc.group() > 0 {
            let gain = |near: &Match| {
                CONTEXT
                    .iter()
                    .find(|&&(offset, _)| near.doc.0 == doc.0 + offset)
                    .map_or(0.0, |(_, share)| share * near.score)
            };
            let near = matches[at.saturating_sub(2)..matches.len().min(at + 3)]
                .iter()
                .filter(|near| near.doc.position() > 0 && doc.position() > 0);
            signals.context = near.map(gain).sum::<f32>() / self.best;
            signals.session = groups
                .binary_search_by_key(&doc.group(), |group| group.0)
                .map_or(0.0, |at| groups[at].1 / self.best_session);
        }
        Candidate { doc, signals, terms: own.map_or(0, |found| found.terms) }
    }
}

fn times(db: &Connection, scopes: &[Scope], period: Period) -> Result<Vec<(Doc, Time)>> {
    let sql = "SELECT key, updated_at FROM records WHERE project = ? AND updated_at >= ? AND updated_at < ?";
    let each = scopes.iter().map(|scope| db.all(sql, (scope, period.start, period.end), |row| row.try_into()));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// The date signal of every record that has one.
fn dated(db: &Connection, scopes: &[Scope], period: Period) -> Result<FxHashMap<Doc, f32>> {
    let widened = Period { end: Time(period.end.0 + LATE_REPORTS), ..period };
    Ok(times(db, scopes, widened)?
        .into_iter()
        .map(|(doc, time)| (doc, if period.contains(time) { 1.0 } else { 0.5 }))
        .collect())
}

/// The caller's `kind`, `since` and `until`. They apply before ranking, so that a rare kind is never crowded out.
struct Filter {
    kind: Option<Kind>,
    of_kind: Option<FxHashSet<Doc>>,
    in_period: Option<FxHashSet<Doc>>,
}

impl Filter {
    fn new(db: &Connection, search: &Search) -> Result<Self> {
        let of_kind = search.kind.filter(|kind| kind.is_memory()).map(|kind| {
            let sql = "SELECT key FROM records WHERE project = ? AND kind = ? AND kind != 'message'";
            let each =
                search.scopes.iter().map(|scope| db.column(sql, (scope, kind))).collect::<Result<Vec<Vec<Doc>>>>()?;
            anyhow::Ok(each.into_iter().flatten().collect())
        });
        let in_period = (search.period != Period::ALWAYS)
            .then(|| anyhow::Ok(times(db, search.scopes, search.period)?.into_iter().map(|(doc, _)| doc).collect()));
        Ok(Self { kind: search.kind, of_kind: of_kind.transpose()?, in_period: in_period.transpose()? })
    }

    fn allows(&self, doc: Doc) -> bool {
        let is_kind = match self.kind {
            Some(Kind::Message) => doc.group() > 0 && doc.position() > 0,
            Some(Kind::Summary) => doc.position() == 0,
            _ => true,
        };
        is_kind && [&self.of_kind, &self.in_period].into_iter().flatten().all(|set| set.contains(&doc))
    }
}
