//! Crowds, kills and broken stores.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
};

use serde_json::json;

use crate::support::*;

#[test]
fn sixteen_processes_on_a_new_store_lose_nothing() {
    let sandbox = Sandbox::new();
    at_once(16, |process| {
        let mut server = sandbox.mcp();
        (0..50).for_each(|note| {
            drop(server.call("agent_capture", json!({ "text": format!("Note {note} of process {process}") })))
        });
    });
    assert_eq!(sandbox.export().len(), 800);
    assert_eq!(sandbox.remem(&["status", "--json"]).json()["projects"], 1);
    sandbox.assert_store_is_sound();
}

#[test]
fn every_receipt_survives_a_kill() {
    let sandbox = Sandbox::new();
    for round in 0..12 {
        let mut server = sandbox.mcp();
        let receipt = server.call("agent_capture", json!({ "text": format!("marker{round}x") }));
        server.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "agent_capture", "arguments": { "text": format!("cut {round}") } } }));
        std::thread::sleep(std::time::Duration::from_micros(round * 200));
        server.process.kill().unwrap();
        assert_eq!(sandbox.search(&format!("marker{round}x")), ids(&receipt));
    }
    sandbox.assert_store_is_sound();
}

#[test]
fn a_damaged_store_is_reported_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.save(&["zebra"]);
    let store = sandbox.data().join("memory.db");
    let whole = fs::read(&store).unwrap();
    let damaged = [&[b'x'; 100], &whole[100..]].concat();
    write(&store, &damaged);

    let mut server = sandbox.mcp();
    assert_has(&server.refusal("agent_capture", json!({ "text": "x" })), &["damaged", "memory.db", "backup"]);
    sandbox.remem(&["search", "zebra"]).fails(1, "damaged");
    assert_eq!(fs::read(&store).unwrap(), damaged);
    write(&store, whole);
    assert_has(&server.call("agent_search", json!({ "query": "zebra" })), &["zebra"]);
}

#[test]
fn a_store_upgraded_under_a_running_server_is_not_written() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    server.call("agent_capture", json!({ "text": "before" }));
    sandbox.sql().pragma_update(None, "user_version", 999).unwrap();
    assert_has(
        &server.refusal("agent_capture", json!({ "text": "afterwards" })),
        &["newer remem", "remem-runtime update"],
    );
    sandbox.remem(&["status"]).fails(1, "newer remem");
    assert!(!sandbox.holds("afterwards"));
}

#[test]
fn a_deleted_store_is_not_written_into_the_void() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    server.call("agent_capture", json!({ "text": "before" }));
    fs::remove_dir_all(sandbox.data()).unwrap();
    assert_eq!(ids(&server.call("agent_capture", json!({ "text": "zebra" }))), sandbox.search("zebra"));
}

#[test]
fn a_read_only_store_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.save(&["zebra", "--global"]);
    // Root may write anything, so there the command runs as nobody, from a copy that nobody can reach.
    let (copy, folder) = (sandbox.home.join("remem"), sandbox.data());
    write_executable(&copy, fs::read(REMEM).unwrap());
    let set_mode = |path: &std::path::Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    folder.ancestors().take(5).for_each(|above| set_mode(above, 0o755));
    set_mode(&folder.join("memory.db"), 0o444);
    set_mode(&folder, 0o555);
    let mut save = sandbox.command(copy);
    if rustix::process::getuid().is_root() {
        save.uid(65534);
    }
    save.args(["save", "giraffe", "--global"]).run().fails(1, "read-only");
    set_mode(&folder, 0o700);
    assert_eq!(sandbox.export().len(), 1);
}

#[test]
fn a_disk_that_fills_up_loses_no_receipt() {
    let sandbox = Sandbox::new();
    sandbox.save(&["first"]);
    // A file size limit makes writes fail as a full disk does, and needs no mount.
    let mut server =
        Mcp::start(sandbox.command("sh").args(["-c", r#"trap '' XFSZ; ulimit -f 1000; exec "$0" mcp"#, REMEM]));
    let capture = |number| json!({ "name": "agent_capture", "arguments": { "text": format!("{number} {}", "x".repeat(50_000)) } });
    let (saved, refused): (Vec<_>, Vec<_>) =
        (0..40).map(|number| server.attempt(capture(number))).partition(Result::is_ok);
    assert_has(refused[0].as_ref().unwrap_err(), &["disk", "full"]);
    drop(server);
    assert_eq!(sandbox.export().len(), 1 + saved.len());
    sandbox.assert_store_is_sound();
}

#[test]
fn a_relative_home_is_refused() {
    Sandbox::new().command(REMEM).args(["save", "x"]).env("REMEM_HOME", "memory").run().fails(1, "absolute path");
}
