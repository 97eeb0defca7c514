//! Import and export.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

#[test]
fn an_export_imported_elsewhere_exports_the_same() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    write(sandbox.shop.join("a.rs"), "");
    sandbox.git(&sandbox.shop, &["remote", "add", "origin", "git@example.test:o/shop"]);
    sandbox.save(&["Use npm", "--topic", "pkg", "--file", "a.rs"]);
    let pnpm = sandbox.save(&["Use pnpm", "--topic", "pkg", "--kind", "decision", "--title", "Packages"]);
    sandbox.remem(&["edit", &pnpm, "--text", "Use pnpm 9"]).ok();
    sandbox.remem(&["pin", &pnpm]).ok();
    sandbox.remem(&["retire", &sandbox.save(&["Tabs", "--global"])]).ok();
    sandbox
        .import(
            ["ok", "ok", "done"]
                .map(|text| json!({ "text": text, "session": "s", "speaker": "Ada", "project": "notes" })),
        )
        .ok();

    let exported = sandbox.export();
    assert_has(&elsewhere.import(exported.clone()).ok(), &["3 memories and 3 messages"]);
    assert_eq!(elsewhere.export(), exported);
    assert_has(&elsewhere.import(exported).ok(), &["0 memories and 0 messages; 6 already stored"]);

    assert!(elsewhere.search("pnpm").is_empty(), "a namesake is not that repository");
    let clone = elsewhere.repo("clone");
    elsewhere.git(&clone, &["remote", "add", "origin", "https://example.test/o/shop"]);
    assert_eq!(ids(&elsewhere.remem_in(&clone, &["search", "pnpm"]).ok()), [pnpm]);
    assert_eq!(sandbox.remem(&["export"]).ok().lines().count(), 2);
}

#[test]
fn importing_twice_adds_nothing_and_the_forgotten_stay_forgotten() {
    let sandbox = Sandbox::new();
    let lines = [
        json!({ "text": "same", "ref": "a" }),
        json!({ "text": "same", "ref": "b" }),
        json!({ "text": "zebra" }),
        json!({ "text": "ok", "session": 1 }),
    ];
    sandbox.import(lines.clone()).ok();
    sandbox.remem(&["forget", &sandbox.search("zebra")[0], "--yes"]).ok();
    assert_has(&sandbox.import(lines).ok(), &["3 already stored; 1 forgotten earlier"]);
    assert_eq!(
        sandbox.export().iter().map(|line| line["ref"].clone()).collect::<Vec<_>>(),
        [json!("a"), json!("b"), json!(null)]
    );
}

#[test]
fn the_later_of_two_imported_topics_is_current_in_either_order() {
    let sandbox = Sandbox::new();
    sandbox
        .import(
            [("pnpm", "2026-02-01"), ("npm", "2026-01-01")]
                .map(|(tool, at)| json!({ "text": format!("Install with {tool}"), "topic": "pkg", "created_at": at })),
        )
        .ok();
    let hits = sandbox.remem(&["search", "install"]).ok();
    assert!(ids(&hits).len() == 1 && hits.contains("with pnpm"), "{hits}");
}

#[test]
fn bad_lines_are_named_and_the_rest_is_kept() {
    let sandbox = Sandbox::new();
    let lines: &[&[u8]] = &[
        b"\xef\xbb\xbf{\"Text\":\"first\",\"Kind\":\"Decision\",\"Created At\":\"1 March 2026\"}",
        b"",
        b"{\"text\":",
        b"{\"text\":\"caf\xe9\"}",
        b"{\"title\":\"no text\"}",
        b"{\"text\":\"x\",\"created_at\":\"01/02/2026\"}",
        b"{\"text\":\"last\",\"title\":\"\"}",
    ];
    let ran = sandbox
        .command(REMEM)
        .args(["import", "-"])
        .feed(lines.join(&b"\r\n"[..]))
        .fails(1, "line 3: it is not valid JSON");
    assert_has(
        &ran.err,
        &["line 4: it is not UTF-8", "line 5: it has no \"text\"", "line 6: cannot read \"01/02/2026\""],
    );
    assert_has(&ran.out, &["2 memories", "4 skipped"]);
    assert_eq!(
        (&sandbox.export()[0]["kind"], &sandbox.export()[0]["created_at"]),
        (&json!("decision"), &json!("2026-03-01T00:00:00Z"))
    );
}

#[test]
fn a_killed_import_is_finished_by_running_it_again() {
    let sandbox = Sandbox::new();
    let file = sandbox.home.join("big.jsonl");
    let padding = "x".repeat(3000);
    write(
        &file,
        (0..9000)
            .map(|number| format!("{}\n", json!({ "text": format!("{number} {padding}"), "session": number / 50 })))
            .collect::<String>(),
    );
    let records = || sandbox.remem(&["status", "--json"]).json()["records"].as_u64().unwrap();
    let mut import = sandbox.command(REMEM).arg("import").arg(&file).stdout(Stdio::null()).spawn().unwrap();
    eventually("the first batch is in", || records() > 0);
    import.kill().unwrap();
    import.wait().unwrap();
    sandbox.command(REMEM).arg("import").arg(&file).run().ok();
    assert_eq!(records(), 9000);
    sandbox.assert_store_is_sound();
}
