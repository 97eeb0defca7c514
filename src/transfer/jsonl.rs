//! Reading the exchange format: one JSON object a line.

use std::io::BufRead;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::{Entry, Importer};
use crate::system::lines::Line;

const MAX_LINE_BYTES: usize = 16 << 20;

pub fn read(mut input: impl BufRead, importer: &mut Importer) -> Result<()> {
    let (mut line, mut number) = (Line::default(), 0);
    while line.read(&mut input, MAX_LINE_BYTES)? {
        number += 1;
        if let Some(entry) = parse(&line).transpose() {
            importer.add(|| format!("line {number}"), entry)?;
        }
    }
    Ok(())
}

/// `None` for a blank line.
fn parse(line: &Line) -> Result<Option<Entry>> {
    if line.tail.is_some() {
        bail!("it is longer than the limit of {} MB", MAX_LINE_BYTES >> 20);
    }
    let text = str::from_utf8(&line.bytes).ok().filter(|text| !text.contains('\0'));
    match text
        .ok_or_else(|| anyhow!("it is not UTF-8 text; save the file as UTF-8"))?
        .trim_start_matches('\u{feff}')
        .trim()
    {
        "" => Ok(None),
        text => match serde_json::from_str(text) {
            Ok(Value::Object(fields)) => Entry::from_fields(fields).map(Some),
            Ok(_) => bail!("it is not a JSON object; write one object on each line"),
            Err(error) => {
                bail!("it is not valid JSON (column {}); write one whole object on each line", error.column())
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{store::record::Record, text::time::Time};

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_written_entry_reads_back_the_same(text in ".{1,40}", title in prop::option::of("[a-z]\\PC{0,9}"), time in 1..4_000_000_000_000i64) {
            let entry = Entry { record: Record { id: "a".into(), text, title, created_at: Time(time), ..Record::default() }, ..Entry::default() };
            let written = serde_json::to_vec(&entry).unwrap();
            let read = parse(&Line { bytes: [b"\xef\xbb\xbf", &written[..], b"\r"].concat(), ..Line::default() }).unwrap().unwrap();
            prop_assert_eq!(serde_json::to_vec(&read).unwrap(), written);
        }
    }
}
