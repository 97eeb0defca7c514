//! What a released version wrote opens whole. `tests/stores/README.md` says what each folder holds.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{team::Team, *};

fn versions() -> Vec<std::path::PathBuf> {
    let folders: Vec<_> =
        remem::system::files::entries(&Path::new(SOURCE).join("tests/stores")).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

/// Later versions may add fields.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| contains(&whole[name], value)),
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| contains(whole, part))
        }
        _ => whole == part,
    }
}

fn exported(version: &Path) -> Vec<Value> {
    read(version.join("export.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_released_store_opens_whole() {
    for version in versions() {
        let sandbox = Sandbox::new();
        write(sandbox.data().join("memory.db"), fs::read(version.join("memory.db")).unwrap());
        let (records, expected) = (json!(sandbox.export()), exported(&version));
        assert!(contains(&records, &json!(expected)), "{records:#}");

        // The stored index must still agree with how words are read, and the stored vectors with the model.
        let search = |query: &str| sandbox.remem(&["search", "--all-projects", "--limit=100", "--", query]).ok();
        for record in expected.iter().filter(|record| record["status"] == "current" && record["id"].is_string()) {
            let hits = ids(&search(record["text"].as_str().unwrap()));
            let mut twins = expected.iter().filter(|twin| twin["text"] == record["text"]);
            assert!(twins.any(|twin| hits.iter().any(|hit| twin["id"] == *hit)), "{record}");
        }
        sandbox.use_models();
        assert_has(&search("how do customers get their money back"), &["Refunds go to the original card"]);

        let forgotten = json!({ "id": "forgotten00001", "text": "It stays out", "project": "shop" });
        assert_has(&sandbox.import([forgotten]).ok(), &["1 forgotten earlier"]);
        assert_has(&sandbox.remem(&["project", "list"]).ok(), &["private (excluded)"]);
        assert_has(&sandbox.remem(&["save", "Use bun", "--topic=pm", "--project=shop"]).ok(), &["Replaces", "pnpm"]);
        assert_has(&sandbox.remem(&["unshare", "--project=shop"]).ok(), &["no longer shared"]);
        sandbox.assert_store_is_sound();
    }
}

#[test]
fn a_released_ledger_is_served_whole() {
    for version in versions() {
        let mut team = Team::start(None);
        team.stop();
        fs::remove_dir_all(team.machine.data().join("server")).unwrap();
        write(team.machine.data().join("server/ledger.db"), fs::read(version.join("ledger.db")).unwrap());
        team.resume();
        assert_has(&team.admin(&["list"]).ok(), &["writer (admin)"]);
        assert_has(&team.admin(&["log", "acme"]).ok(), &["writer: publish shop main"]);

        let laptop = Sandbox::new();
        team.log_in(&laptop, "writer");
        laptop.remem(&["share", "--yes"]).ok();
        let (received, mut shared) = (laptop.export(), exported(&version));
        shared.retain(|record| record["author"].is_string());
        assert_eq!(received.len(), shared.len());
        for (record, field) in
            shared.iter().flat_map(|record| ["text", "status", "history", "files"].map(|field| (record, field)))
        {
            assert_eq!(received.iter().find(|found| found["id"] == record["id"]).unwrap()[field], record[field]);
        }
        let agent = team.agent("acme", "ci", "read");
        assert_has(&agent.call("code_locate", json!({ "query": "total" })), &["total.py:1-2"]);
    }
}
