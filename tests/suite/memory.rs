//! Saving, replacing, editing and governing.

use serde_json::json;

use crate::support::*;

#[test]
fn a_capture_is_found_by_another_process_with_its_source() {
    let sandbox = Sandbox::new();
    write(sandbox.shop.join("src/total.py"), "def total(): ...");
    let arguments = json!({ "text": "total() in src/total.py returns integer cents", "kind": "Decision", "title": "Money", "topic": null });
    let receipt = sandbox.mcp().call("agent_capture", arguments);
    let id = ids(&receipt).remove(0);
    assert!(receipt.starts_with('#') && id.len() >= 13);
    assert_eq!(sandbox.search("what does total return"), [id.as_str()]);

    let commit = sandbox.git(&sandbox.shop, &["rev-parse", "--short=12", "HEAD"]);
    let detail = sandbox.mcp().call("agent_read", json!({ "ids": format!("#{}", id[..5].to_uppercase()) }));
    assert_has(&detail, &[&id, "decision", "Money", "host test", "branch main", &commit, "files src/total.py"]);
}

#[test]
fn a_topic_replaces_and_going_back_revives() {
    let sandbox = Sandbox::new();
    let npm = sandbox.save(&["Install packages with npm", "--topic", "pkg"]);
    let pnpm = sandbox.save(&["Install packages with pnpm", "--topic", "PKG"]);
    let yarn = sandbox.save(&["Install packages with yarn", "--supersedes", &npm]);
    assert_eq!(sandbox.search("install packages"), [yarn.as_str()]);
    assert_eq!(sandbox.search("pnpm"), [yarn.as_str()], "the old wording leads to what replaced it");
    assert_has(&sandbox.remem(&["show", &yarn]).ok(), &["with npm", "with pnpm", "topic PKG"]);
    assert_has(&sandbox.remem(&["show", &npm]).ok(), &[&format!("superseded by #{yarn}")]);

    assert_eq!(sandbox.save(&["Install  packages with yarn."]), yarn);
    assert_has(
        &sandbox.remem(&["save", "Install packages with npm"]).ok(),
        &[&format!("#{npm} is current again"), &yarn],
    );
    assert_eq!(sandbox.search("install packages"), [npm.as_str()]);
    sandbox.remem(&["restore", &pnpm]).ok();
    assert_eq!(sandbox.search("install packages"), [pnpm]);
    assert_eq!(sandbox.export().len(), 3);
}

#[test]
fn common_slips_are_named() {
    let sandbox = Sandbox::new();
    sandbox.remem(&["save", "Money", "is", "cents"]).fails(2, "in quotes");
    sandbox.remem(&["backup", "copy.db"]).ok();
    sandbox.remem(&["import", "copy.db"]).fails(2, "is a database");
    assert!(sandbox.export().is_empty());
}

#[test]
fn one_sentence_under_two_topics_is_two_memories() {
    let sandbox = Sandbox::new();
    assert_ne!(sandbox.save(&["Use Redis", "--topic", "cache"]), sandbox.save(&["Use Redis", "--topic", "queue"]));
}

#[test]
fn a_receipt_points_out_a_close_memory_only() {
    let sandbox = Sandbox::new();
    let old = sandbox.save(&["Sessions are cached in Redis for one hour"]);
    let receipt = sandbox.remem(&["save", "Sessions are cached in Memcached for one hour"]).ok();
    assert_has(&receipt, &[&format!("supersedes {old}")]);
    assert_eq!(ids(&receipt).len(), 1);
    assert!(!sandbox.remem(&["save", "Invoices are sent within one business day"]).ok().contains("Similar"));
}

#[test]
fn an_edit_keeps_the_id_and_the_old_text() {
    let sandbox = Sandbox::new();
    let id = sandbox.save(&["Retries use a fixed delay"]);
    sandbox.remem(&["edit", &id, "--text", "Retries use exponential backoff", "--kind", "decision"]).ok();
    sandbox.command(REMEM).args(["edit", &id]).env("EDITOR", "printf 'Retries use backoff with jitter' >").run().ok();
    assert_eq!(sandbox.search("jitter"), [id.as_str()]);
    assert!(sandbox.search("fixed delay").is_empty());
    assert_has(&sandbox.remem(&["show", &id]).ok(), &["decision", "fixed delay", "exponential"]);
    sandbox.remem(&["edit", &id]).fails(2, "nothing to change");
}

#[test]
fn governing_previews_first_and_is_all_or_nothing() {
    let sandbox = Sandbox::new();
    let (id, mut server) = (sandbox.save(&["Tests run on Postgres"]), sandbox.mcp());
    assert_has(
        &server.call("agent_govern", json!({ "action": "retire", "ids": [id] })),
        &["Preview", "Tests run on", "confirm"],
    );
    assert_has(
        &server.refusal("agent_govern", json!({ "action": "retire", "ids": [id, "zzzzzzzzzzzzz"], "confirm": true })),
        &["no record has the id"],
    );
    assert_eq!(sandbox.search("postgres"), [id.as_str()]);

    server.call("agent_govern", json!({ "action": "pin", "ids": [id], "confirm": true }));
    assert_has(&sandbox.remem(&["search", "postgres"]).ok(), &["[pinned]"]);
    server.call("agent_govern", json!({ "action": "retire", "ids": [id], "confirm": true }));
    assert_has(&sandbox.remem(&["search", "postgres"]).ok(), &["only retired records match"]);
    sandbox.remem(&["restore", &id]).ok();
    assert_eq!(sandbox.search("postgres"), [id]);
}

#[test]
fn global_memories_show_in_every_project() {
    let sandbox = Sandbox::new();
    let (global, other) = (sandbox.save(&["Prefer short commit subjects", "--global"]), sandbox.repo("code/other"));
    let local = sandbox.save(&["Commit subjects name the ticket"]);
    assert_eq!(ids(&sandbox.remem_in(&other, &["search", "commit subjects"]).ok()), [global.as_str()]);
    assert_eq!(ids(&sandbox.remem_in(&other, &["search", "ticket", "--all-projects"]).ok()), [local]);
    sandbox.remem(&["save", "Long subjects", "--supersedes", &global]).fails(2, "is global");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    for (tool, arguments, cause) in [
        ("agent_capture", json!({ "text": " \n" }), "empty"),
        ("agent_capture", json!({ "text": "x".repeat(1_000_000) }), "limit is 100000"),
        ("agent_capture", json!({ "content": "x" }), "unknown field `content`"),
        ("agent_capture", json!({ "text": "x", "kind": "idea" }), "use one of decision"),
        ("agent_capture", json!({ "text": "x", "kind": "message" }), "for a memory use"),
        ("agent_capture", json!({ "text": "x", "supersedes": "nosuchid" }), "no record has the id"),
        ("agent_capture", json!({ "text": "x", "project": "nowhere" }), "neither a project nor a directory"),
        ("agent_search", json!({ "query": "" }), "empty"),
        ("agent_search", json!({ "query": "x", "limit": "ten" }), "limit"),
        ("agent_search", json!({ "query": "x", "since": "soon" }), "2026-03-01"),
        ("agent_read", json!({ "ids": ["%"] }), "not an id"),
        ("agent_govern", json!({ "action": "burn", "ids": ["a"] }), "retire"),
    ] {
        assert_has(&server.refusal(tool, arguments), &[cause]);
    }
    assert!(sandbox.export().is_empty());
    sandbox.remem(&["save", ""]).fails(2, "empty");
    sandbox.remem(&["show", "nosuchid"]).fails(1, "no record");
}

#[test]
fn an_ambiguous_prefix_names_the_candidates() {
    let sandbox = Sandbox::new();
    sandbox.import(["abc0000000001", "abc0000000002"].map(|id| json!({ "id": id, "text": id }))).ok();
    sandbox.remem(&["forget", "abc", "--yes"]).fails(2, "#abc0000000001, #abc0000000002");
}

#[test]
fn a_backup_opens_as_a_store() {
    let (sandbox, restored) = (Sandbox::new(), Sandbox::new());
    let mut server = sandbox.mcp();
    server.call("agent_capture", json!({ "text": "Still only in the log" }));
    let backup = restored.data().join("memory.db");
    sandbox.remem(&["backup", backup.to_str().unwrap()]).ok();
    sandbox.remem(&["backup", backup.to_str().unwrap()]).fails(2, "already exists");
    assert_eq!(restored.export(), sandbox.export());
    assert_eq!(restored.remem(&["status", "--json"]).json()["records"], 1);
}
