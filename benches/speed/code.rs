//! The code index, on a repository of a given number of lines.

use std::path::PathBuf;

use serde_json::json;

use crate::{corpus::Corpus, measure::*, support::*};

/// Commits this many lines, and returns the files.
pub fn fill(sandbox: &Sandbox, corpus: &Corpus, lines: usize) -> Vec<PathBuf> {
    let (mut files, mut total) = (Vec::new(), 0);
    for (copy, (name, source)) in (0..).flat_map(|copy| corpus.files.iter().map(move |file| (copy, file))) {
        let Ok(text) = std::fs::read_to_string(source) else { continue };
        total += text.lines().count();
        files.push(sandbox.shop.join(copy.to_string()).join(name));
        write(files.last().unwrap(), format!("{text}// copy {copy}\n"));
        if total >= lines {
            break;
        }
    }
    sandbox.commit(&sandbox.shop, "Add the sources");
    files
}

pub fn run(corpus: &Corpus, lines: usize) {
    let sandbox = Sandbox::new();
    let files = fill(&sandbox, corpus, lines);
    let row = |path: &str, time, target: f64, baseline| {
        row(&format!("{path}, {}k lines", lines / 1000), time, (lines == 343_000).then_some(target), baseline)
    };
    let questions: Vec<String> = (0..61).map(|number| corpus.question(number, 1000)).collect();
    let rg = remem::system::process::on_path("rg").expect("ripgrep is installed");
    let grep = |question: &str| {
        sandbox
            .command(&rg)
            .args(["-i", "-c", "-F"])
            .args(question.split(' ').filter(|word| word.len() > 3).flat_map(|word| ["-e", word]))
            .arg(".")
            .run()
    };
    let ripgrep = ("ripgrep", typical(15, |run| drop(grep(&questions[run]))));

    let (time, memory) = with_peak_memory(sandbox.command(REMEM).arg("index"));
    row("Index", time, 2000.0, ripgrep);
    size_row("Its peak memory", memory, "MB", 200.0);
    row("Index with nothing changed", typical(15, |_| drop(sandbox.remem(&["index"]).ok())), 30.0, ripgrep);
    let mut server = sandbox.mcp();
    row(
        "`code_locate`",
        typical(61, |run| drop(server.call("code_locate", json!({ "query": questions[run] })))),
        20.0,
        ripgrep,
    );
    row("Locate, CLI", typical(21, |run| drop(sandbox.remem(&["locate", "--", &questions[run]]).ok())), 20.0, ripgrep);
    let branch = median(7, |run| {
        sandbox.git(&sandbox.shop, &["checkout", "-qb", &format!("branch{run}")]);
        files
            .iter()
            .skip(run)
            .step_by(files.len() / 10)
            .take(10)
            .for_each(|file| write(file, read(file) + &format!("fn added_{run}() {{}}\n")));
        sandbox.commit(&sandbox.shop, "Change ten files");
        once(|| drop(sandbox.remem(&["index"]).ok()))
    });
    row("A new branch with ten changed files", branch, 150.0, ripgrep);
}
