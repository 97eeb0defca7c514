//! JSON lines of any length in bounded memory. An overlong line stays valid JSON, with its long strings cut short.

use std::io::{self, BufRead, Read};

const WHOLE_LINE: u64 = 1 << 20;
const LONGEST_STRING: usize = 128 << 10;
const LONGEST_LINE: usize = 16 << 20;

/// Returns how many bytes the line took up, and whether it ended in a line feed.
pub fn read(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<(u64, bool)> {
    line.clear();
    let mut length = input.take(WHOLE_LINE).read_until(b'\n', line)? as u64;
    if length < WHOLE_LINE || line.ends_with(b"\n") {
        return Ok((length, line.ends_with(b"\n")));
    }
    let (mut chunk, mut shortener) = (std::mem::take(line), Shortener::default());
    while !chunk.is_empty() {
        shortener.feed(&chunk, line, LONGEST_STRING);
        if chunk.ends_with(b"\n") {
            return Ok((length, true));
        }
        chunk.clear();
        length += input.take(WHOLE_LINE).read_until(b'\n', &mut chunk)? as u64;
    }
    Ok((length, false))
}

#[derive(Default)]
struct Shortener {
    /// Where the string being read starts in the output.
    string: Option<usize>,
    is_escaped: bool,
    is_cut: bool,
}

impl Shortener {
    fn feed(&mut self, chunk: &[u8], out: &mut Vec<u8>, longest: usize) {
        for &byte in chunk {
            if byte == b'"' && !self.is_escaped {
                (self.string, self.is_cut) = (self.string.is_none().then_some(out.len() + 1), false);
            } else if let Some(start) = self.string.filter(|start| !self.is_cut && out.len() >= start + longest) {
                out.truncate(start + clean_end(&out[start..]));
                self.is_cut = true;
            }
            self.is_escaped = byte == b'\\' && !self.is_escaped;
            if !self.is_cut && out.len() < LONGEST_LINE {
                out.push(byte);
            }
        }
    }
}

/// Ends at a space if one is near, so that half a secret is not left unrecognised, and never inside an escape.
fn clean_end(string: &[u8]) -> usize {
    let near = string.len().saturating_sub(1024);
    let end = string[near..].iter().rposition(|&byte| byte == b' ').map_or(near, |at| near + at);
    let escape = string[end.saturating_sub(6)..end]
        .iter()
        .position(|&byte| byte == b'\\')
        .map_or(end, |at| end.saturating_sub(6) + at);
    string[..escape].iter().rposition(|&byte| byte != b'\\').map_or(0, |at| at + 1)
}

/// JavaScript writes half of a character that it cut in two as `\ud83d`, which is no Unicode string.
pub fn without_lone_surrogates(line: &str) -> String {
    let unit =
        |at: usize| line.get(at..at + 6).and_then(|escape| u16::from_str_radix(escape.strip_prefix("\\u")?, 16).ok());
    let (mut repaired, mut at) = (line.to_owned(), 0);
    while let Some(found) = line.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 10,
            (Some(0xd800..=0xdfff), _) => repaired.replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
        at += 2;
    }
    repaired
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shortened_line_is_json_with_the_start_of_each_string(text in "[a\"\\\\\n\u{1} é]{0,2500}", chunk in 1..700usize) {
            let (line, mut out, mut shortener) = (serde_json::to_vec(&[&text, "after"]).unwrap(), Vec::new(), Shortener::default());
            line.chunks(chunk).for_each(|chunk| shortener.feed(chunk, &mut out, 1500));
            let [cut, after]: [String; 2] = serde_json::from_str(&String::from_utf8_lossy(&out)).unwrap();
            prop_assert!(text.starts_with(cut.trim_end_matches(char::REPLACEMENT_CHARACTER)) && after == "after" && out.len() < 1520);
        }

        #[test]
        fn repaired_strings_parse(escapes in r"(\\ud83d|\\ude00|\\\\|\\n|é|u|d83d){0,8}") {
            let quoted = format!("\"{escapes}\"");
            prop_assert!(serde_json::from_str::<String>(&without_lone_surrogates(&quoted)).is_ok());
        }
    }
}
