//! Search by meaning, with the real models.

use std::{fs, path::PathBuf};

use serde_json::json;

use crate::support::{
    http::{Server, respond},
    *,
};

const PARAPHRASE: &str = "how do customers get their money back";

fn fill(sandbox: &Sandbox) -> String {
    for text in ["Logs rotate every night", "The build uses a remote cache", "Icons are drawn as SVG"] {
        sandbox.save(&[text]);
    }
    sandbox.save(&["Refunds are issued to the original payment card"])
}

fn vectors(sandbox: &Sandbox) -> i64 {
    sandbox.sql().query_row("SELECT count(*) FROM vectors", [], |row| row.get(0)).unwrap()
}

/// Serves the real files in the hub's layout.
fn hub() -> Server {
    let models = models();
    Server::start(move |request, stream| {
        let (repository, file) = request.path[1..].split_once("/resolve/main/").unwrap();
        respond(stream, 200, "", &fs::read(models.join(repository.replace('/', "--")).join(file)).unwrap());
    })
}

fn weights(sandbox: &Sandbox) -> PathBuf {
    sandbox.data().join("models/sentence-transformers--all-MiniLM-L6-v2/model.safetensors")
}

#[test]
fn a_paraphrase_is_found_once_embedded_and_the_fallback_is_announced() {
    let sandbox = Sandbox::new();
    let refunds = fill(&sandbox);
    assert_has(&sandbox.remem(&["search", PARAPHRASE]).ok(), &["No results", "Ranked by words only"]);
    sandbox.remem(&["embed"]).fails(1, "REMEM_OFFLINE");

    sandbox.use_models();
    assert_eq!(sandbox.search("refunds"), [refunds.as_str()], "no vector is needed");
    assert_has(&sandbox.remem(&["embed"]).ok(), &["Embedded 4 records"]);
    assert_eq!(sandbox.search(PARAPHRASE), [refunds.as_str()]);
    assert!(sandbox.search("volcano eruptions in Iceland").is_empty());
    let thorough = sandbox.remem(&["search", "are refunds issued to a card?", "--thorough", "--json"]).json();
    assert!(
        thorough["hits"][0]["signals"]["answers"].as_f64().unwrap() > 0.7 && thorough["fallback"].is_null(),
        "{thorough}"
    );
}

#[test]
fn a_running_server_follows_edits_and_forgetting() {
    let sandbox = Sandbox::new();
    sandbox.use_models();
    let (refunds, mut server) = (fill(&sandbox), sandbox.mcp());
    let mut search = |query: &str| ids(&server.call("agent_search", json!({ "query": query })));
    eventually("the server has embedded them", || search(PARAPHRASE) == [refunds.as_str()]);
    sandbox.remem(&["edit", &refunds, "The office kitchen has a new espresso machine"]).ok();
    assert!(search(PARAPHRASE).is_empty());
    eventually("the edit is embedded", || search("where to get coffee") == [refunds.as_str()]);
    sandbox.remem(&["forget", &refunds, "--yes"]).ok();
    assert_eq!((search("where to get coffee").len(), vectors(&sandbox)), (0, 3));
}

#[test]
fn servers_fetch_the_model_once_and_replace_a_damaged_one() {
    let (sandbox, hub) = (Sandbox::new(), hub());
    let refunds = fill(&sandbox);
    let serve =
        || Mcp::start(sandbox.command(REMEM).arg("mcp").env_remove("REMEM_OFFLINE").env("HF_ENDPOINT", &hub.url));
    let servers = at_once(3, |_| serve());
    eventually("all is embedded", || vectors(&sandbox) == 4);
    assert_eq!(hub.requests().len(), 2, "the vocabulary and the weights");
    drop(servers);

    let mut damaged = fs::read(weights(&sandbox)).unwrap();
    damaged[50_000_000] ^= 1;
    write(weights(&sandbox), damaged);
    assert_has(&sandbox.remem(&["search", "refunds"]).ok(), &[&refunds, "Ranked by words only"]);
    let mut server = serve();
    let mut search = || server.call("agent_search", json!({ "query": PARAPHRASE, "thorough": true }));
    eventually("both models are there", || {
        Some(search()).is_some_and(|hits| hits.contains(&refunds) && !hits.contains("not downloaded"))
    });
    write(weights(&sandbox), "cut short under a running server");
    assert_has(&server.call("agent_search", json!({ "query": "refunds" })), &[&refunds, "Ranked by words only"]);
}

#[test]
fn nothing_is_fetched_offline_or_with_the_setting_off_and_the_job_ends_with_its_server() {
    let (sandbox, stalled) =
        (Sandbox::new(), Server::start(|_, _| std::thread::sleep(std::time::Duration::from_secs(600))));
    let (copy, settings) = (sandbox.home.join("remem"), sandbox.data().join("config.toml"));
    write_executable(&copy, fs::read(REMEM).unwrap());
    let serve = |offline| {
        Mcp::start(sandbox.command(&copy).arg("mcp").env("REMEM_OFFLINE", offline).env("HF_ENDPOINT", &stalled.url))
    };
    for (offline, setting) in [("1", ""), ("", "semantic_search = false")] {
        write(&settings, setting);
        let _server = serve(offline);
        std::thread::sleep(std::time::Duration::from_secs(2));
        assert!(stalled.requests().is_empty());
    }
    write(&settings, "");
    let mut server = serve("");
    eventually("the download has begun", || !stalled.requests().is_empty());
    assert_has(&server.call("agent_search", json!({ "query": "x" })), &["Ranked by words only"]);
    server.process.kill().unwrap();
    eventually("the job has ended", || {
        processes_with(&format!("{}/remem embed-gently", sandbox.home.display())).is_empty()
    });
}
