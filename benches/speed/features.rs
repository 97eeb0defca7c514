//! The paths that have no target of their own, through each interface that has them.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{
    corpus::Corpus,
    measure::*,
    support::{team::Remote, *},
};

pub fn run(corpus: &Corpus, records: usize) {
    let sandbox = Sandbox::new();
    let (start, label) = (process_start(&sandbox), |path: &str| format!("{path}, {}k", records / 1000));
    row(&label("Import"), once(|| crate::memory::fill(&sandbox, corpus, records)), None, start);
    write(sandbox.shop.join("cart.py"), "def total(): pass\n");
    let (id, questions) = (
        sandbox.save(&["Totals in cart.py are cents"]),
        (0..21).map(|number| corpus.question(number, records)).collect::<Vec<_>>(),
    );

    let mut app = Running(
        sandbox.command(REMEM).args(["app", "--port", "0", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap(),
    );
    let link = BufReader::new(app.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (url, token) = link.split_once("/?token=").unwrap();
    let (http, mut stdio) = (Remote { url: url.to_owned(), token: token.to_owned() }, sandbox.mcp());
    let tools: [(&str, &dyn Fn(usize) -> Value); 6] = [
        ("agent_search", &|run| json!({ "query": questions[run] })),
        ("agent_capture", &|_| json!({ "text": remem::store::id::secret() })),
        ("agent_read", &|_| json!({ "ids": id })),
        ("agent_timeline", &|_| json!({})),
        ("agent_workstream", &|run| json!({ "action": "update", "name": "work", "next_step": run.to_string() })),
        ("agent_govern", &|run| json!({ "action": (["restore", "retire"][run % 2]), "ids": id, "confirm": true })),
    ];
    for (tool, arguments) in tools {
        row(
            &label(&format!("`{tool}`, stdio")),
            typical(21, |run| drop(stdio.call(tool, arguments(run)))),
            None,
            start,
        );
        row(&label(&format!("`{tool}`, HTTP")), typical(21, |run| drop(http.call(tool, arguments(run)))), None, start);
    }
    drop((app, stdio));

    let commands: [(&[&str], usize); 15] = [
        (&["show", &id], 11),
        (&["edit", &id, "--title", "Money"], 11),
        (&["timeline"], 11),
        (&["workstream"], 11),
        (&["why", "cart.py"], 11),
        (&["search", "parser", "--kind", "decision"], 11),
        (&["search", "what did we do today"], 11),
        (&["project", "list"], 11),
        (&["status"], 11),
        (&["review"], 3),
        (&["doctor"], 3),
        (&["export"], 3),
        (&["export", "--format", "markdown"], 3),
        (&["backup", "copy.db"], 1),
        (&["forget", &id, "--yes"], 1),
    ];
    for (command, runs) in commands {
        let time = typical(runs, |_| {
            assert!(sandbox.command(REMEM).args(command).stdout(Stdio::null()).status().unwrap().success())
        });
        row(&label(&format!("`{}`", command.join(" ").replace(&id, "ID"))), time, None, start);
    }
}
