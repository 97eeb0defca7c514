//! The team server, on each ledger, with its clients on the same machine.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    corpus::Corpus,
    measure::*,
    support::{
        postgres::Postgres,
        team::{Remote, Team},
        *,
    },
};

const CLIENTS: usize = 8;
const LOAD: Duration = Duration::from_secs(5);

/// Calls a second, and the 95th percentile in milliseconds. Each client keeps its connection, as hosts do.
fn under_load(agent: &Remote, call: impl Fn(usize) -> (&'static str, Value) + Sync) -> (f64, f64) {
    let (next, began) = (AtomicUsize::new(0), Instant::now());
    let client = |_| {
        let (http, mut times) = (reqwest::blocking::Client::builder().no_proxy().build().unwrap(), Vec::new());
        while began.elapsed() < LOAD {
            let (name, mut arguments) = call(next.fetch_add(1, Ordering::Relaxed));
            arguments["project"] = json!("shop");
            let request = agent.post("tools/call", json!({ "name": name, "arguments": arguments })).build().unwrap();
            times.push(once(|| assert_has(&http.execute(request).unwrap().text().unwrap(), &[r#""isError":false"#])));
        }
        times
    };
    let mut times = at_once(CLIENTS, client).concat();
    times.sort_by(f64::total_cmp);
    (times.len() as f64 / began.elapsed().as_secs_f64(), times[times.len() * 95 / 100])
}

pub fn run(corpus: &Corpus, records: usize) {
    let questions: Vec<String> = (0..1000).map(|number| corpus.question(number, records)).collect();
    for ledger in ["SQLite", "PostgreSQL"] {
        let team = Team::start((ledger == "PostgreSQL").then(Postgres::start));
        let (writer, peer, agent) =
            (team.laptop("writer", "member"), team.laptop("peer", "member"), team.agent("acme", "ci", "write"));
        let label = |path: &str| format!("{path}, {}k, {ledger}", records / 1000);
        let lines =
            (0..records).map(|number| json!({ "text": corpus.record(number), "ref": number })).collect::<Vec<_>>();
        let import = ("local import", once(|| drop(writer.import(lines).ok())));
        let target = (records == 100_000).then_some(20_000.0);
        row(
            &label("First sync, up"),
            with_peak_memory(writer.command(REMEM).args(["share", "--yes"])).0,
            target,
            import,
        );
        row(
            &label("First sync, down"),
            with_peak_memory(peer.command(REMEM).args(["share", "--yes"])).0,
            target,
            import,
        );
        let start = process_start(&peer);
        row(&label("Sync with nothing new"), typical(21, |_| drop(peer.remem(&["sync"]).ok())), None, start);
        let hook = |run: usize| drop(peer.hook("session-start", json!({ "session_id": run.to_string() })));
        row(&label("SessionStart hook while shared"), typical(61, hook), Some(5.0), start);

        let search = |number: usize| ("agent_search", json!({ "query": questions[number % questions.len()] }));
        let capture = |number: usize| ("agent_capture", json!({ "text": corpus.record(records + number) }));
        let (rate, slow) = under_load(&agent, search);
        size_row(&label("Searches"), rate, "a second", 250.0);
        size_row(&label("Their 95th percentile"), slow, "ms", 50.0);
        size_row(&label("Captures"), under_load(&agent, capture).0, "a second", 300.0);
        let mixed =
            under_load(&agent, |number| if number % 10 == 0 { capture(records + number) } else { search(number) });
        size_row(&label("95th percentile when a tenth are captures"), mixed.1, "ms", 50.0);
        let id = agent.capture("Soon forgotten");
        row(
            &label("Forget"),
            once(|| drop(agent.call("agent_govern", json!({ "action": "forget", "ids": id, "confirm": true })))),
            None,
            import,
        );

        crate::code::fill(&writer, corpus, 343_000);
        let index = ("local index", once(|| drop(writer.remem(&["index"]).ok())));
        writer.remem(&["share", "--code", "--yes"]).ok();
        row(&format!("Publishing 343k lines, {ledger}"), once(|| drop(writer.remem(&["index"]).ok())), None, index);
        row(
            &format!("The same with nothing changed, {ledger}"),
            typical(11, |_| drop(writer.remem(&["index"]).ok())),
            Some(30.0),
            start,
        );
        let locate = |run: usize| drop(agent.call("code_locate", json!({ "query": corpus.question(run, 1000) })));
        row(&format!("Remote `code_locate`, {ledger}"), typical(61, locate), Some(20.0), start);
        size_row(&label("The server's peak memory"), peak_megabytes(team.server.as_ref().unwrap().0.id()), "MB", 300.0);
    }
}
