//! From ranked files to hits: the lines that match, and the definition around them.

use anyhow::Result;
use serde::Serialize;

use super::{
    CodeIndex, Tree, View,
    chunks::{Outline, defining},
    rank::{Question, RankedFile},
    view::git_id,
};
use crate::{
    project::git::Blob,
    store::Sql,
    text::{clip, redact::redact},
};

/// How many files beyond the limit are read, in case one has the query word for word.
const SPARE: usize = 10;
const VERBATIM: f32 = 1.0;
const SHOWN_LINES: usize = 4;

#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub path: String,
    pub first: u32,
    pub last: u32,
    /// The enclosing definitions, outermost first.
    pub definition: Option<String>,
    /// A few numbered lines.
    pub lines: Vec<(u32, String)>,
    pub score: f32,
}

impl CodeIndex {
    pub fn locate(
        &self,
        tree: &dyn Tree,
        view: &View,
        query: &str,
        is_wanted: impl Fn(&str) -> bool,
        limit: usize,
    ) -> Result<Vec<Excerpt>> {
        let _snapshot = self.db.unchecked_transaction()?;
        let (question, files) = self.rank(view, query, is_wanted)?;
        // With few files to choose from, each may give more.
        let per_file = (limit / files.len().max(1)).max(2);
        let (mut found, mut reader) = (Vec::new(), tree.reader());
        for file in files.iter().take(limit + SPARE) {
            let Some((id, outline)) =
                self.db.first("SELECT id, outline FROM blobs WHERE key = ?", [file.blob], |row| {
                    <(String, String)>::try_from(row)
                })?
            else {
                continue;
            };
            let committed = || if let Ok(Blob::Found(bytes)) = reader(git_id(&id)) { Some(bytes) } else { None };
            if let Some(content) = tree.on_disk(file.path).or_else(committed) {
                found.push(excerpts(
                    &question,
                    file,
                    &serde_json::from_str(&outline)?,
                    &String::from_utf8_lossy(&content),
                    per_file,
                ));
            }
        }
        found.retain(|excerpts| !excerpts.is_empty());
        found.sort_by(|a, b| b[0].score.total_cmp(&a[0].score));
        Ok(found.into_iter().flatten().take(limit).collect())
    }
}

fn excerpts(question: &Question, file: &RankedFile, outline: &Outline, text: &str, most: usize) -> Vec<Excerpt> {
    let lines: Vec<&str> = text.lines().collect();
    // An error message is worth finding word for word. Two words together are mere chance.
    let phrase =
        Some(question.text.trim().trim_matches(['"', '\'', '`'])).filter(|phrase| phrase.split(' ').count() > 2);
    let verbatim = phrase.and_then(|phrase| text.find(phrase)).map(|at| text[..at].matches('\n').count() as u32 + 1);
    let strong = file
        .chunks
        .iter()
        .take_while(|chunk| most > 2 || chunk.1 >= 0.85 * file.chunks[0].1.max(0.8) || **chunk == file.chunks[0]);
    let chunks = strong
        .filter_map(|chunk| outline.chunks.get(chunk.0))
        .map(|&span| (focus(question, outline, &lines, span), span));
    let literal = verbatim.and_then(|line| Some((line, *outline.chunks.iter().find(|chunk| chunk.1 >= line)?)));
    let mut found: Vec<Excerpt> = Vec::new();
    for (line, chunk) in literal.into_iter().chain(chunks).take(most) {
        let around: Vec<_> =
            outline.definitions.iter().filter(|found| (found.lines.0..=found.lines.1).contains(&line)).collect();
        let (first, last) = around.last().map_or(chunk, |innermost| innermost.lines);
        let shown = (line.saturating_sub(1).max(first)..=last)
            .filter_map(|number| Some((number, lines.get(number as usize - 1)?.trim())))
            .filter(|(_, line)| !line.is_empty());
        if found.iter().all(|other| (other.first, other.last) != (first, last)) {
            found.push(Excerpt {
                path: String::from_utf8_lossy(file.path).into_owned(),
                first,
                last,
                definition: (!around.is_empty())
                    .then(|| around.iter().map(|found| found.name.as_str()).collect::<Vec<_>>().join(" > ")),
                lines: shown.take(SHOWN_LINES).map(|(number, line)| (number, clip(&redact(line), 140))).collect(),
                score: file.score * if verbatim.is_some() { 1.0 + VERBATIM } else { 1.0 },
            });
        }
    }
    found
}

/// The line of a chunk to show: the start of the definition that is asked for, or the line with most of the query.
fn focus(question: &Question, outline: &Outline, lines: &[&str], (first, last): (u32, u32)) -> u32 {
    let line = |number: u32| lines.get(number as usize - 1).copied().unwrap_or("");
    let starting = || outline.definitions.iter().filter(|found| (first..=last).contains(&found.lines.0));
    let is_asked_for = |name: &str| {
        question
            .symbols
            .iter()
            .filter(|(symbol, _)| defining(symbol) == defining(name))
            .map(|(_, sureness)| 100.0 * sureness)
            .sum::<f32>()
    };
    let weight = |number: u32| {
        let named = starting()
            .filter(|found| found.lines.0 == number)
            .map(|found| question.weight_of(&found.name) + is_asked_for(&found.name))
            .fold(0.0, f32::max);
        question.weight_of(line(number)) + named
    };
    let best = (first..=last)
        .rev()
        .map(|number| (number, weight(number)))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(first, |best| best.0);
    // A comment or attribute belongs to the definition below it.
    let is_preamble =
        |number: u32| ["//", "#", "/*", "*", "@"].iter().any(|mark| line(number).trim_start().starts_with(mark));
    let below = (best..).find(|&number| !is_preamble(number)).unwrap_or(best);
    if outline.definitions.iter().any(|found| found.lines.0 == below) { below } else { best }
}
