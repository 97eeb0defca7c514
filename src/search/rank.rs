//! The second stage: reading the best candidates and settling their order.

use std::collections::BinaryHeap;

use anyhow::Result;
use rusqlite::Connection;

use super::{
    Query, Signals,
    candidates::Candidate,
    passage::Passages,
    signals::{BARE_QUESTION, REPLACED_WORDING},
};
use crate::{
    meaning::Reranker,
    store::{
        index::Doc,
        record::{Record, Status},
    },
    text::{clip, terms::Terms},
};

/// How many candidates are read beyond the limit, to give the later signals room to reorder.
const SPARE: usize = 30;
/// How many hits the reranker reads, and how much text at most, which keeps it within a second.
const JUDGED: usize = 30;
const JUDGED_BYTES: usize = 16_000;
const NEAR_DUPLICATE: f32 = 0.93;

pub struct Hit {
    pub record: Record,
    pub signals: Signals,
    pub snippet: String,
    /// How many near-duplicates it stands for.
    pub alike: usize,
    /// The query terms that it holds.
    pub(super) terms: u64,
    passages: Passages,
}

/// The hits in order, and how many retired records were passed over.
pub fn best(
    db: &Connection,
    query: &Query,
    candidates: Vec<Candidate>,
    limit: usize,
    reranker: Option<&Reranker>,
) -> Result<(Vec<Hit>, usize)> {
    // Scores are not negative, so their bits order as they do. Ties go to the later record.
    let mut queue: BinaryHeap<_> = candidates
        .iter()
        .enumerate()
        .map(|(at, found)| (found.signals.score().to_bits(), found.doc, at as u32))
        .collect();
    let (mut hits, mut retired) = (Vec::<Hit>::new(), 0);
    while let Some((.., at)) = queue.pop().filter(|_| hits.len() < limit + SPARE) {
        let Candidate { doc, mut signals, terms } = candidates[at as usize];
        let Some(mut record) = Record::at(db, doc)? else { continue };
        // Asking in the words of an old choice finds what replaced it.
        if record.status == Status::Superseded {
            let Some(successor) =
                record.superseded_by.and_then(|id| Record::with_id(db, &id).transpose()).transpose()?
            else {
                continue;
            };
            (record, signals.standing) = (successor, signals.standing * REPLACED_WORDING);
        }
        if record.status != Status::Current {
            retired += 1;
        } else if let Some(same) = hits.iter_mut().find(|hit| hit.record.key == record.key) {
            if signals.score() > same.signals.score() {
                *same = read(query, record, signals, terms);
            }
        } else if let Some(copy) = hits.iter_mut().find(|hit| is_copy(&hit.record, &record)) {
            copy.alike += 1;
            if copy.alike > 1000 {
                break;
            }
        } else {
            hits.push(read(query, record, signals, terms));
        }
    }
    sort(&mut hits);
    if let Some(reranker) = reranker {
        let (mut passages, mut bytes) = (Vec::new(), 0);
        for hit in hits.iter().take(JUDGED) {
            passages.push(passage(db, hit, query)?);
            bytes += passages[passages.len() - 1].len();
            if bytes > JUDGED_BYTES {
                break;
            }
        }
        for (hit, logit) in hits.iter_mut().zip(reranker.judge(&query.text, &passages)?) {
            hit.signals.answers = ((logit + 12.0) / 22.0).max(0.01);
        }
        // A hit that was not judged stays behind those that were.
        sort(&mut hits[..passages.len()]);
    }
    let mut hits = collapse(hits, limit);
    hits.iter_mut().for_each(|hit| hit.snippet = hit.passages.snippet(query, &hit.record.text));
    Ok((hits, retired))
}

fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| {
        b.signals.score().total_cmp(&a.signals.score()).then(b.record.updated_at.cmp(&a.record.updated_at))
    });
}

/// What the reranker reads. A message makes sense only after the end of the one before it, and a long text by its matching part.
fn passage(db: &Connection, hit: &Hit, query: &Query) -> Result<String> {
    let (Record { key, text, .. }, prose) = (&hit.record, hit.record.prose());
    let before = (key.group() > 0 && key.position() > 1).then(|| Record::at(db, Doc(key.0 - 1))).transpose()?.flatten();
    let lead = before
        .as_ref()
        .map_or("", |before| &before.text[before.text.ceil_char_boundary(before.text.len().saturating_sub(150))..]);
    let matching = Some(hit.passages.snippet(query, text))
        .filter(|snippet| text.len() > 2000 && snippet.starts_with('…'))
        .unwrap_or_default();
    Ok(clip(&format!("{lead} {matching} {prose}"), 1200))
}

fn read(query: &Query, record: Record, mut signals: Signals, terms: u64) -> Hit {
    let passages = Passages::find(query, &record.text);
    let in_title = record.title.as_deref().map_or(0.0, |title| Passages::find(query, title).phrase(query));
    signals.phrase = passages.phrase(query).max(in_title);
    if !record.kind.is_memory() && record.text.ends_with('?') && !record.text.contains(['.', '!', '\n']) {
        signals.standing *= BARE_QUESTION;
    }
    if let Some(speaker) = record.named_speaker() {
        signals.speaker =
            f32::from(Terms::of(speaker).counts().any(|(term, _)| query.words.iter().any(|word| word.term == term)));
    }
    Hit { record, signals, snippet: String::new(), alike: 0, terms, passages }
}

fn is_copy(a: &Record, b: &Record) -> bool {
    (a.project, &a.text, &a.title, &a.topic) == (b.project, &b.text, &b.title, &b.topic)
}

/// Folds each hit into a better one that says nearly the same. Two that differ in a number, a denial or a word of the query stay apart.
fn collapse(hits: Vec<Hit>, limit: usize) -> Vec<Hit> {
    let essence = |hit: &Hit| {
        let text = hit.record.text.to_lowercase();
        let denials = text
            .split_whitespace()
            .filter(|word| ["no", "not", "never", "without"].contains(word) || word.ends_with("n't"))
            .count();
        (denials, text.bytes().filter(|byte| byte.is_ascii_digit() || b"<>=".contains(byte)).collect::<Vec<_>>())
    };
    let is_alike = |a: &Hit, b: &Hit| {
        let (short, long) =
            (a.record.text.len().min(b.record.text.len()), a.record.text.len().max(b.record.text.len()));
        (a.terms, a.record.project) == (b.terms, b.record.project)
            && short * 5 > long * 4
            && essence(a) == essence(b)
            && a.record.terms().likeness(&b.record.terms()) >= NEAR_DUPLICATE
    };
    let mut kept: Vec<Hit> = Vec::new();
    for hit in hits {
        match kept.iter().position(|better| is_alike(better, &hit)) {
            Some(better) => kept[better].alike += 1 + hit.alike,
            None if kept.len() == limit => break,
            None => kept.push(hit),
        }
    }
    kept
}
