//! Real code and real prose that every checkout has: the sources and doc comments of our dependencies.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::support::{Run, SOURCE, files_under};

const RECORD_BYTES: usize = 300;

pub struct Corpus {
    /// Rust files, each with a name that starts with its package's.
    pub files: Vec<(PathBuf, PathBuf)>,
    sentences: Vec<String>,
}

impl Corpus {
    pub fn load() -> Self {
        let metadata: Value = Command::new(env!("CARGO"))
            .args(["metadata", "--format-version=1", "--locked"])
            .current_dir(SOURCE)
            .run()
            .json();
        let mut files = Vec::new();
        // Generated bindings are not what people search.
        let is_written = |package: &&Value| {
            !package["source"].is_null()
                && !["windows", "winapi", "-sys", "libc"]
                    .iter()
                    .any(|part| package["name"].as_str().unwrap().contains(part))
        };
        for package in metadata["packages"].as_array().unwrap().iter().filter(is_written) {
            let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
            let sources = files_under(folder)
                .into_iter()
                .filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
            files.extend(sources.map(|file| (file.strip_prefix(folder.parent().unwrap()).unwrap().to_owned(), file)));
        }
        files.sort();
        let (mut sentences, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for source in files.iter().filter_map(|(_, file)| fs::read_to_string(file).ok()) {
            let comments: Vec<&str> = source
                .lines()
                .filter_map(|line| line.trim().strip_prefix("//"))
                .map(|line| line.trim_start_matches(['/', '!', ' ']))
                .collect();
            let is_prose = |sentence: &&str| {
                (40..250).contains(&sentence.len())
                    && !sentence.contains([';', '{', '=', '|'])
                    && sentence.split(' ').count() > 6
            };
            sentences.extend(
                comments
                    .join(" ")
                    .split(". ")
                    .filter(is_prose)
                    .map(str::to_owned)
                    .filter(|sentence| seen.insert(sentence.clone())),
            );
        }
        Self { files, sentences }
    }

    /// Neighbouring sentences, and one from elsewhere so that no two records are the same.
    pub fn record(&self, number: usize) -> String {
        let mut text = format!("{}.", self.sentences[scatter(number + (1 << 40)) % self.sentences.len()]);
        for sentence in self.sentences.iter().cycle().skip(scatter(number) % self.sentences.len()) {
            if text.len() + sentence.len() / 2 > RECORD_BYTES {
                break;
            }
            text = format!("{text} {sentence}.");
        }
        text
    }

    /// Ten words from one of the first `records` records.
    pub fn question(&self, number: usize, records: usize) -> String {
        format!(
            "why {}?",
            self.record(scatter(number) % records).split(' ').skip(number % 20).take(10).collect::<Vec<_>>().join(" ")
        )
    }
}

fn scatter(number: usize) -> usize {
    xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()) as usize >> 1
}
