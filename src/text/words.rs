//! Splits prose and code into words, the same way for documents and queries.

use std::ops::Range;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// How a word came out of the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// An ordinary word, or a pair of characters of a script without spaces.
    Plain,
    /// A piece of an identifier: `access` in `refreshAccessToken`.
    Part,
    /// A whole identifier without its separators. It follows its parts.
    Whole,
    /// One character from a longer run of a script without spaces. Indexed so that a one-character query finds it.
    Character,
}

pub struct Word<'a> {
    /// Lower-case and without accents.
    pub text: &'a str,
    pub at: Range<usize>,
    pub shape: Shape,
}

pub fn each_word(text: &str, mut visit: impl FnMut(Word)) {
    let mut buffer = String::new();
    let mut start = 0;
    while let Some((at, class)) = next_run(text, start) {
        start = at.end;
        match class {
            Class::Unspaced => pairs(text, at, &mut buffer, &mut visit),
            _ => identifier(text, at, &mut buffer, &mut visit),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Letter,
    Unspaced,
}

#[inline]
fn class_of(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Class::Letter,
        '\0'..='\x7f' | '・' => Class::Gap,
        // Thai and Lao, Hangul jamo, kana, Han, Hangul, compatibility Han, half-width kana, and rare Han.
        '\u{e00}'..='\u{eff}' | '\u{1100}'..='\u{11ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' => {
            Class::Unspaced
        }
        '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}' => {
            Class::Unspaced
        }
        '\u{fe00}'..='\u{fe0f}' => Class::Gap,
        _ if c.is_alphanumeric() || is_combining_mark(c) => Class::Letter,
        _ => Class::Gap,
    }
}

fn next_run(text: &str, from: usize) -> Option<(Range<usize>, Class)> {
    let mut classes = text[from..].char_indices().map(|(offset, c)| (from + offset, class_of(c)));
    let (start, class) = classes.find(|&(_, class)| class != Class::Gap)?;
    let mut end = classes.find(|&(_, other)| other != class).map_or(text.len(), |(end, _)| end);
    // C++ and C# are not C.
    if end - start == 1 && text.as_bytes()[start].is_ascii_alphabetic() {
        end += ["++", "#"].iter().find(|sign| text[end..].starts_with(**sign)).map_or(0, |sign| sign.len());
    }
    Some((start..end, class))
}

fn identifier(text: &str, at: Range<usize>, buffer: &mut String, visit: &mut impl FnMut(Word)) {
    let run = &text[at.clone()];
    if run.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return visit(Word { text: run, at, shape: Shape::Plain });
    }
    let mut emit = |range: Range<usize>, shape| {
        fold(&run[range.clone()], buffer);
        if !buffer.is_empty() {
            visit(Word { text: buffer, at: at.start + range.start..at.start + range.end, shape });
        }
    };
    let trimmed = run.trim_matches('_');
    let first = run.len() - run.trim_start_matches('_').len();
    let mut start = first;
    for boundary in (1..trimmed.len()).filter(|&index| starts_part(trimmed.as_bytes(), index)) {
        emit(start..first + boundary, Shape::Part);
        start = first + boundary;
    }
    if start > first {
        emit(start..first + trimmed.len(), Shape::Part);
    }
    emit(0..run.len(), if start > first { Shape::Whole } else { Shape::Plain });
}

/// After an underscore, at `aB`, and at the `Se` of `HTTPServer`, but not at the `Ls` of `URLs`.
fn starts_part(bytes: &[u8], index: usize) -> bool {
    let (before, here) = (bytes[index - 1], bytes[index]);
    let word_follows = || matches!(bytes[index + 1..], [a, b, ..] if a.is_ascii_lowercase() && b.is_ascii_lowercase());
    (before == b'_' && here != b'_')
        || (here.is_ascii_uppercase()
            && (before.is_ascii_lowercase() || (before.is_ascii_alphanumeric() && word_follows())))
}

fn fold(word: &str, buffer: &mut String) {
    buffer.clear();
    if word.is_ascii() {
        buffer.extend(word.bytes().filter(|&byte| byte != b'_').map(|byte| char::from(byte.to_ascii_lowercase())));
    } else {
        buffer.extend(word.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}' | '_')).flat_map(char::to_lowercase));
    }
}

/// Without a dictionary, overlapping pairs are the best guess at words.
fn pairs(text: &str, at: Range<usize>, buffer: &mut String, visit: &mut impl FnMut(Word)) {
    let run = &text[at.clone()];
    buffer.clear();
    buffer.extend(run.nfkc());
    let bounds: Vec<usize> = buffer.char_indices().map(|(offset, _)| offset).chain([buffer.len()]).collect();
    let unchanged = buffer == run;
    let mut emit = |from: usize, to: usize, shape| {
        let at = if unchanged { at.start + from..at.start + to } else { at.clone() };
        visit(Word { text: &buffer[from..to], at, shape });
    };
    for (index, character) in bounds.windows(2).enumerate() {
        emit(character[0], character[1], if bounds.len() == 2 { Shape::Plain } else { Shape::Character });
        if let Some(&end) = bounds.get(index + 2) {
            emit(character[0], end, Shape::Plain);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(text: &str) -> String {
        let mut found = Vec::new();
        each_word(text, |word| found.extend((word.shape != Shape::Character).then(|| word.text.to_owned())));
        found.join(" ")
    }

    #[test]
    fn identifiers_come_whole_and_in_parts() {
        assert_eq!(words("refreshAccessToken"), "refresh access token refreshaccesstoken");
        assert_eq!(words("__MAX_RETRIES__ HTTPServer"), "max retries maxretries http server httpserver");
        assert_eq!(words("URLs, sha256 and C++ or foo::bar"), "urls sha256 and c++ or foo bar");
    }

    #[test]
    fn accents_width_and_composition_do_not_matter() {
        assert_eq!(words("Café cafe\u{301} Ｒｅｄｉｓ"), "cafe cafe redis");
        assert_eq!(words("ｶﾞｲﾄﾞ"), words("ガイド"));
    }

    #[test]
    fn scripts_without_spaces_become_pairs() {
        assert_eq!(words("修复redis缓存问题 猫"), "修复 redis 缓存 存问 问题 猫");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_word_lies_within_the_text(text in "([a-zA-Z_+# é缓か\u{3099}]|.){0,40}") {
            each_word(&text, |word| assert!(!word.text.is_empty() && text.get(word.at).is_some()));
        }
    }
}
