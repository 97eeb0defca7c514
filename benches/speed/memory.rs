//! Capture, search, hooks and backfill, on one project of a given size.

use std::{io::Write, path::Path};

use remem::system::home::Home;
use serde_json::json;

use crate::{corpus::Corpus, measure::*, support::*};

const MESSAGES_PER_SESSION: usize = 50;

/// The same records in a plain FTS5 table, asked for any of the words.
struct Fts5(rusqlite::Connection);

impl Fts5 {
    fn of(texts: impl Iterator<Item = String>, path: &Path) -> Self {
        let db = rusqlite::Connection::open(path).unwrap();
        db.execute_batch(
            "PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = porter); BEGIN",
        )
        .unwrap();
        texts.for_each(|text| _ = db.prepare_cached("INSERT INTO texts VALUES (?)").unwrap().execute([text]).unwrap());
        db.execute_batch("COMMIT").unwrap();
        Self(db)
    }

    fn search(&self, question: &str) {
        let words: Vec<String> = question
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(|word| format!("\"{word}\""))
            .collect();
        let mut query =
            self.0.prepare_cached("SELECT text FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT 10").unwrap();
        query.query_map([words.join(" OR ")], |row| row.get::<_, String>(0)).unwrap().for_each(drop);
    }
}

/// A tenth of the records are memories, and the rest are messages.
pub fn fill(sandbox: &Sandbox, corpus: &Corpus, records: usize) {
    let line = |number: usize| match number % 10 {
        0 => {
            json!({ "text": corpus.record(number), "kind": (["decision", "fix", "lesson", "preference"][number / 10 % 4]) })
        }
        _ => {
            json!({ "text": corpus.record(number), "session": number / MESSAGES_PER_SESSION, "speaker": (["user", "assistant"][number % 2]) })
        }
    };
    sandbox.import((0..records).map(line)).ok();
}

pub fn run(corpus: &Corpus, records: usize) {
    let sandbox = Sandbox::new();
    fill(&sandbox, corpus, records);
    let target =
        |by_size: [f64; 3]| [1000, 10_000, 100_000].iter().position(|&size| size == records).map(|at| by_size[at]);
    let row = |path: &str, time, by_size, baseline| {
        row(&format!("{path}, {}k", records / 1000), time, target(by_size).filter(|&target| target > 0.0), baseline)
    };
    let questions: Vec<String> = (0..101).map(|number| corpus.question(number, records)).collect();
    let fresh: Vec<String> = (0..200).map(|number| corpus.record(records + number)).collect();
    let (start, plain) = (
        process_start(&sandbox),
        Fts5::of((0..records).map(|number| corpus.record(number)), &sandbox.home.join("fts5.db")),
    );
    let fts5 = ("FTS5", typical(31, |run| plain.search(&questions[run])));

    let mut server = sandbox.mcp();
    row(
        "Capture, MCP",
        typical(101, |run| drop(server.call("agent_capture", json!({ "text": fresh[run] })))),
        [5.0; 3],
        start,
    );
    let search = |server: &mut Mcp, runs, thorough| {
        typical(runs, |run| drop(server.call("agent_search", json!({ "query": questions[run], "thorough": thorough }))))
    };
    row("Search, MCP", search(&mut server, 101, false), [2.0, 4.0, 8.0], fts5);
    drop(server);
    row("Capture, CLI", typical(41, |run| drop(sandbox.save(&["--", &fresh[101 + run]]))), [0.0; 3], start);
    row("Search, CLI", typical(41, |run| drop(sandbox.search(&questions[run]))), [0.0; 3], fts5);

    let prompt = |run: usize, text: &str| {
        drop(sandbox.hook("prompt", json!({ "session_id": format!("{run} {}", text.len()), "prompt": text })))
    };
    let long: Vec<String> =
        (0..41).map(|run| (0..40).map(|part| corpus.record(run * 40 + part)).collect::<Vec<_>>().join("\n")).collect();
    row(
        "SessionStart hook",
        typical(61, |run| drop(sandbox.hook("session-start", json!({ "session_id": run.to_string() })))),
        [4.0, 4.0, 5.0],
        start,
    );
    row("Prompt hook", typical(61, |run| prompt(run, &questions[run])), [5.0, 6.0, 8.0], start);
    row("Prompt hook, 2,000 words", typical(41, |run| prompt(run, &long[run])), [5.0, 6.0, 8.0], start);
    let log = sandbox.log("long");
    (0..2000).for_each(|turn| _ = log.user(&format!("{turn} {}", questions[turn % 100])).reply("Done."));
    sandbox.remem(&["backfill"]).ok();
    let stop = median(41, |run| {
        log.user(&questions[run]).tool("Bash", json!({ "command": "cargo test" }), Ok("ok")).reply(&fresh[150 + run]);
        once(|| drop(sandbox.stop(&log)))
    });
    row("Stop hook after 2,000 turns", stop, [10.0; 3], start);

    sandbox.use_models();
    give_vectors(&sandbox);
    let mut server = sandbox.mcp();
    row("Search with the model, MCP", search(&mut server, 101, false), [8.0, 10.0, 20.0], fts5);
    if records == 100_000 {
        size_row("Server with the model and 100k vectors", resident_megabytes(server.process.id()), "MB", 150.0);
    }
    row("Thorough search, MCP", search(&mut server, 11, true), [1000.0; 3], fts5);
    row("Search with the model, CLI", typical(11, |run| drop(sandbox.search(&questions[run]))), [0.0; 3], fts5);
}

/// The first 500 vectors are real and the rest are copies of them: a scan costs the same, and the run stays short.
fn give_vectors(sandbox: &Sandbox) {
    let home = Home::at(sandbox.data());
    let (store, embedder) =
        (remem::ops::Remem::open(&home).unwrap().store, remem::meaning::Embedder::get(&home).unwrap().unwrap());
    let waiting = remem::meaning::backlog::waiting(&store).unwrap();
    remem::meaning::backlog::embed(&store, embedder, &waiting[..500], 2).unwrap();
    let copy = "INSERT OR IGNORE INTO vectors (record, project, vector) SELECT key, project, (SELECT vector FROM vectors WHERE number = 1 + key % 499) FROM records";
    store.execute_batch(copy).unwrap();
}

pub fn backfill(corpus: &Corpus, messages: usize) {
    let sandbox = Sandbox::new();
    let texts: Vec<String> = (0..messages).map(|number| corpus.record(number)).collect();
    for (session, texts) in texts.chunks(4 * MESSAGES_PER_SESSION).enumerate() {
        let (log, mut bytes) = (sandbox.log(&format!("{session:036}")), Vec::new());
        for (number, text) in texts.iter().enumerate() {
            bytes
                .write_all(
                    log.line(["user", "assistant"][number % 2], json!([{ "type": "text", "text": text }])).as_bytes(),
                )
                .unwrap();
        }
        log.raw(bytes);
    }
    let baseline =
        ("FTS5 insert of the bare texts", once(|| drop(Fts5::of(texts.into_iter(), &sandbox.home.join("fts5.db")))));
    let (time, memory) = with_peak_memory(sandbox.command(REMEM).arg("backfill"));
    row(&format!("Backfill of {}k messages", messages / 1000), time, Some(0.022 * messages as f64), baseline);
    size_row("Its peak memory", memory, "MB", 150.0);
    row("Backfill again", once(|| drop(sandbox.remem(&["backfill"]).ok())), None, baseline);
}
