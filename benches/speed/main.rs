//! `cargo bench`: every path that users wait on, as a ratio to a baseline from the same run.
//!
//! `cargo bench -- start memory:10000` picks sections and sizes. `docs/benchmarks.md` has the method and the figures.

mod code;
mod corpus;
mod features;
mod measure;
mod memory;
mod start;
#[allow(unused, reason = "the benchmark needs only part of the tests' support")]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod team;

fn main() {
    // SAFETY: no other thread has been started.
    unsafe { remem::meaning::keep_each_text_on_one_thread() };
    let mut sections: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if sections.is_empty() {
        sections = [
            "start",
            "memory:1000",
            "memory:10000",
            "memory:100000",
            "backfill:100000",
            "code:343000",
            "features:1000",
            "features:100000",
            "team:100000",
        ]
        .map(str::to_owned)
        .into();
    }
    let corpus = corpus::Corpus::load();
    println!("| Path | remem | Target | Baseline | Baseline / remem |\n|---|---|---|---|---|");
    for section in &sections {
        match section.split_once(':').map_or((section.as_str(), None), |(name, size)| (name, size.parse().ok())) {
            ("start", _) => start::run(),
            ("memory", Some(records)) => memory::run(&corpus, records),
            ("backfill", Some(messages)) => memory::backfill(&corpus, messages),
            ("code", Some(lines)) => code::run(&corpus, lines),
            ("features", Some(records)) => features::run(&corpus, records),
            ("team", Some(records)) => team::run(&corpus, records),
            _ => panic!(
                "sections are start, memory:RECORDS, features:RECORDS, team:RECORDS, backfill:MESSAGES and code:LINES"
            ),
        }
    }
}
