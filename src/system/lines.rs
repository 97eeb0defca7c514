//! Reading lines of any length in bounded memory.

use std::io::{self, BufRead, Read};

/// How much of the end of an overlong line is kept.
const TAIL: usize = 4096;

#[derive(Default)]
pub struct Line {
    /// The line without its line feed, or its start if it is over the limit.
    pub bytes: Vec<u8>,
    /// The end of a line that is over the limit.
    pub tail: Option<Vec<u8>>,
    /// How many bytes it took up in the input.
    pub length: u64,
    /// False if the input ended first, as it does while someone is still writing the line.
    pub is_complete: bool,
}

impl Line {
    /// Replaces this line with the next. Returns false at the end of the input.
    pub fn read(&mut self, input: &mut impl BufRead, limit: usize) -> io::Result<bool> {
        self.bytes.clear();
        self.length = input.take(limit as u64).read_until(b'\n', &mut self.bytes)? as u64;
        self.is_complete = self.bytes.pop_if(|last| *last == b'\n').is_some();
        self.tail = (!self.is_complete && self.bytes.len() == limit).then(Vec::new);
        while let Some(tail) = self.tail.as_mut().filter(|_| !self.is_complete) {
            tail.drain(..tail.len().saturating_sub(TAIL));
            match input.take(1 << 16).read_until(b'\n', tail)? {
                0 => break,
                more => self.length += more as u64,
            }
            self.is_complete = tail.pop_if(|last| *last == b'\n').is_some();
        }
        Ok(self.length > 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_account_for_every_byte(text in "[ab\\n]{0,60}", limit in 1..12usize) {
            let (mut input, mut line) = (text.as_bytes(), Line::default());
            for expected in text.split_inclusive('\n') {
                prop_assert!(line.read(&mut input, limit).unwrap());
                prop_assert_eq!((line.length as usize, line.is_complete), (expected.len(), expected.ends_with('\n')));
                prop_assert_eq!([line.bytes.clone(), line.tail.clone().unwrap_or_default()].concat(), expected.trim_end().as_bytes());
            }
            prop_assert!(!line.read(&mut input, limit).unwrap());
        }
    }
}
