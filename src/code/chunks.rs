//! Cutting a file into the pieces that are ranked.

use serde::{Deserialize, Serialize};

use super::definitions::{self, Definition};
use crate::text::terms::{Term, Terms, exact_term};

const CHUNK_BYTES: usize = 1500;
/// How many mentions a definition's name is worth.
const NAME_WEIGHT: u8 = 3;
/// Rust keeps tests in the file that they test, where their path cannot hold them back.
const TEST_DILUTION: u32 = 3;

/// All that the index keeps of a file beside its terms.
#[derive(Default, Serialize, Deserialize)]
pub struct Outline {
    /// First and last lines, counted from 1.
    pub chunks: Vec<(u32, u32)>,
    pub definitions: Vec<Definition>,
}

/// The term that says "defines this name", whatever its case and underscores.
pub fn defining(name: &str) -> Term {
    exact_term(&format!("def {}", name.replace(['_', '$'], "").to_lowercase()))
}

pub fn analyse(extension: &str, text: &str) -> (Outline, Vec<Terms>) {
    let (definitions, lines) = (definitions::find(extension, text), text.lines().collect::<Vec<_>>());
    let mut names: Vec<(u32, &str)> = definitions
        .iter()
        .filter(|found| !found.is_extension)
        .map(|found| (found.lines.0, found.name.as_str()))
        .collect();
    if !["md", "rst", "txt", "html"].contains(&extension) {
        names.extend(
            (1..).zip(&lines).filter_map(|(number, line)| Some((number, definitions::named_by_keyword(line)?))),
        );
    }
    names.sort_unstable();
    names.dedup();
    let chunks = cut(&lines, &definitions);
    let terms = chunks.iter().map(|&(first, last)| {
        let mut terms = Terms::of(&lines[first as usize - 1..last as usize].join("\n"));
        for (_, name) in
            &names[names.partition_point(|name| name.0 < first)..names.partition_point(|name| name.0 <= last)]
        {
            terms.add_text(name, NAME_WEIGHT);
            terms.add(defining(name), 1);
        }
        if definitions
            .iter()
            .any(|module| module.name == "tests" && (module.lines.0..=module.lines.1).contains(&first.midpoint(last)))
        {
            terms.dilute(TEST_DILUTION);
        }
        terms
    });
    let terms = terms.collect();
    (Outline { chunks, definitions }, terms)
}

/// Where a chunk is full it ends after its last whole definition, so that the next starts with that one's comments.
fn cut(lines: &[&str], definitions: &[Definition]) -> Vec<(u32, u32)> {
    let mut ends_definition = vec![false; lines.len() + 1];
    definitions.iter().for_each(|found| ends_definition[(found.lines.1 as usize).min(lines.len())] = true);
    let (mut chunks, mut first) = (Vec::new(), 1);
    while first <= lines.len() {
        let mut bytes = 0;
        let fitting = lines[first - 1..]
            .iter()
            .take_while(|line| {
                let has_room = bytes < CHUNK_BYTES;
                bytes += line.len() + 1;
                has_room
            })
            .count();
        let full = first + fitting - 1;
        let breaks = || (first + fitting / 4..=full).rev().filter(|_| full < lines.len());
        let last = breaks()
            .find(|&line| ends_definition[line])
            .or_else(|| breaks().find(|&line| lines[line - 1].trim().is_empty()))
            .unwrap_or(full);
        chunks.push((first as u32, last as u32));
        first = last + 1;
    }
    chunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn chunks_cover_every_line_once(text in "(fn a\\(\\) \\{|\\}|\r?\n|\n\n|é|[a-z ]{90}){0,150}") {
            let lines: Vec<u32> = analyse("rs", &text).0.chunks.into_iter().flat_map(|(first, last)| first..=last).collect();
            prop_assert_eq!(lines, (1..=text.lines().count() as u32).collect::<Vec<_>>());
        }
    }
}
