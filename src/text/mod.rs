//! Plain functions on text: removing secrets, finding words, reading dates, and cutting to size.

pub mod period;
pub mod redact;
pub mod terms;
pub mod time;
pub mod words;

/// At most `bytes` of `text`, cut at a character boundary and marked if cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))].trim_end())
}

/// `text` on a single line of at most `bytes`, with nothing that could steer a terminal.
pub fn one_line(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if line.len() > bytes {
            break;
        } else if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    clip(&line, bytes)
}

/// Indents every line, whatever character breaks it, so that stored text cannot pose as a hit.
pub fn indent(text: &str) -> String {
    let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    let printable = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', "");
    text.lines()
        .flat_map(|line| line.split(breaks))
        .map(|line| format!("  {}", printable(line)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// "1 memory", "2 memories".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ries"),
        (_, None) => format!("{number} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn one_line_fits_and_holds_no_break(text in "(.|\\s){0,80}", bytes in 3..60usize) {
            let line = one_line(&text, bytes);
            prop_assert!(line.len() <= bytes);
            prop_assert!(!line.contains(|c: char| c.is_control() || (c.is_whitespace() && c != ' ')));
        }

        #[test]
        fn no_indented_line_starts_at_the_margin(text in "[#a\\r\\n\\x0b\\x0c\\x1c\u{85}\u{2028}]{1,20}") {
            let indented = indent(&text);
            let mut lines = indented.split(|c: char| c.is_control() || c == '\u{2028}');
            prop_assert!(lines.all(|line| line.starts_with("  ")));
        }
    }
}
