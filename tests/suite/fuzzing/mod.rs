//! Replays the fuzzer's starting points and findings.

mod parsers;

use std::{fs, path::Path};

use crate::support::{SOURCE, files_under};

fn replay(folder: &str, parser: fn(&[u8])) {
    let inputs = files_under(&Path::new(SOURCE).join("tests/inputs").join(folder));
    assert!(!inputs.is_empty());
    for input in inputs {
        println!("{}", input.display());
        parser(&fs::read(input).unwrap());
    }
}

#[test]
fn transcripts() {
    replay("transcript", parsers::transcript);
}

#[test]
fn imports() {
    replay("import", parsers::import);
}

#[test]
fn queries() {
    replay("query", parsers::query);
}

#[test]
fn configs() {
    replay("config", parsers::config);
}
