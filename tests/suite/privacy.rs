//! Secrets never reach the disk, and forgetting leaves nothing on it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn secrets_are_removed_on_every_way_in() {
    let sandbox = Sandbox::new();
    let leak = |number: u8| format!("Use postgres://u:hunter{number}x@db/x <private>diary{number}</private>");
    let mut server = sandbox.mcp();
    let receipt = server.call(
        "agent_capture",
        json!({ "text": leak(0), "title": leak(1), "topic": leak(2), "files": [leak(3)], "workstream": leak(4) }),
    );
    assert_has(&receipt, &["were removed"]);
    let id = sandbox.save(&[&leak(5)]);
    sandbox.remem(&["edit", &id, "--text", &format!("Again {}", leak(6)), "--title", &leak(6)]).ok();
    let history = json!([{ "at": "2026-01-01", "kind": "note", "text": leak(7) }]);
    sandbox
        .import([
            json!({ "text": leak(7), "ref": leak(8), "history": history }),
            json!({ "text": leak(9), "session": leak(9), "speaker": leak(9), "project": leak(9) }),
        ])
        .ok();

    assert!(sandbox.holds("postgres://u:[redacted]@db/x"));
    assert!(!sandbox.holds("hunter") && !sandbox.holds("diary"));
    sandbox.remem(&["save", "<private>all of it"]).fails(2, "<private>");
}

#[test]
fn forgetting_erases_exactly_the_named_records_while_a_server_runs() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    let id = ids(&server.call(
        "agent_capture",
        json!({ "text": "Codename quokkaberry", "title": "wombatfruit", "files": ["numbat.rs"] }),
    ))
    .remove(0);
    sandbox.remem(&["edit", &id, "--text", "Codename platypusplum"]).ok();
    // Enough to split pages and to merge the index.
    sandbox
        .import((0..3000).map(|number| json!({ "text": format!("Codename filler{number} with some more words") })))
        .ok();

    assert_has(&sandbox.remem(&["forget", &id, "--dry-run", "--yes"]).ok(), &["Preview", "platypusplum"]);
    sandbox.remem(&["forget", &id]).fails(2, "--yes");
    assert_eq!(sandbox.search("platypusplum"), [id.as_str()]);

    sandbox.remem(&["forget", &id, "--yes"]).ok();
    assert!(["quokkaberry", "platypusplum", "wombatfruit", "numbat"].iter().all(|word| !sandbox.holds(word)));
    let term = remem::text::terms::term_of("platypusplum");
    assert_eq!(
        sandbox.sql().query_row("SELECT count(*) FROM postings WHERE term = ?", [term], |row| row.get(0)),
        Ok(0)
    );
    assert_has(&server.call("agent_search", json!({ "query": "platypusplum" })), &["No results"]);
    assert_has(&server.refusal("agent_read", json!({ "ids": [id] })), &["was forgotten"]);
    assert_eq!(sandbox.export().len(), 3000);
    sandbox.assert_store_is_sound();
}

#[test]
fn a_forget_preview_lists_messages_that_repeat_the_memory() {
    let sandbox = Sandbox::new();
    sandbox.import([json!({ "session": "s", "text": "Please note: the merger closes Friday" })]).ok();
    let message = sandbox.search("merger").remove(0);
    assert_has(
        &sandbox.remem(&["forget", &sandbox.save(&["The merger closes Friday"]), "--dry-run"]).ok(),
        &["say the same", &message],
    );
}

#[test]
fn files_are_for_the_owner_only() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    server.call("agent_capture", json!({ "text": "x" }));
    sandbox.remem(&["backup", sandbox.data().join("copy.db").to_str().unwrap()]).ok();
    let files = files_under(&sandbox.data());
    assert!(files.len() >= 4);
    for path in files.into_iter().chain([sandbox.data()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn a_secret_is_removed_before_its_text_is_cut() {
    let sandbox = Sandbox::new();
    // Half of this token would no longer look like one.
    let across = |cut: usize| format!("{} ghp_quokka7Berry0123456789abcdefABCDEF", "x".repeat(cut - 20));
    let log = sandbox.log("s");
    sandbox.stop(log.user(&across(32_000)).tool("Bash", json!({ "command": across(300) }), Ok("")).reply(&across(400)));
    assert!(sandbox.messages().len() == 3 && !sandbox.holds("quokka"));
}
