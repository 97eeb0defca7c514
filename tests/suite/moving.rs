//! Other tools' data, Markdown, and review.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn fields(sandbox: &Sandbox, names: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    sandbox
        .export()
        .iter()
        .map(|line| names.iter().map(|name| text(&line[name])).collect::<Vec<_>>().join(" | "))
        .collect()
}

#[test]
fn claude_mems_database_is_previewed_mapped_and_left_untouched() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder(".claude-mem");
    let schema = r#"PRAGMA journal_mode = WAL;
        CREATE TABLE observations (id, project, merged_into_project, type, title, narrative, facts, created_at_epoch);
        INSERT INTO observations VALUES (1, 'shop/fix', NULL, 'bugfix', 'Totals', 'Use cents', '["No floats"]', 1772359200000),
            (2, 'x', 'old-name', 'decision', 'Use pnpm', NULL, NULL, 1772359200000), (3, 'shop', NULL, 'change', NULL, NULL, NULL, NULL);
        CREATE TABLE sdk_sessions (claude_session_id, project); INSERT INTO sdk_sessions VALUES ('c1', 'shop');
        CREATE TABLE user_prompts (id, claude_session_id, prompt_text); INSERT INTO user_prompts VALUES (1, 'c1', 'Fix totals');"#;
    rusqlite::Connection::open(folder.join("claude-mem.db")).unwrap().execute_batch(schema).unwrap();
    let source = || files_under(&folder).iter().map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
    let (before, import) = (source(), |more: &[&str]| {
        sandbox
            .remem(&[&["import", "--from", "claude-mem", "--map", "old-name=."], more].concat())
            .fails(1, "observation 3")
            .out
    });

    assert_has(&import(&["--dry-run"]), &["Would import 2 memories and 1 message; 1 skipped", "old-name -> shop"]);
    assert_eq!(sandbox.remem(&["status", "--json"]).json()["projects"], 0);
    import(&[]);
    assert_has(&import(&[]), &["3 already stored"]);
    assert_eq!(
        fields(&sandbox, &["project", "kind", "text"]),
        ["shop | fix | Use cents\n- No floats", "shop | decision | Use pnpm", "shop | message | Fix totals"]
    );
    assert!(source() == before);

    write(sandbox.shop.join("export.json"), json!({ "observations": [{ "id": 9, "project": "other", "title": "From an export", "created_at_epoch": 1772359200000u64 }], "prompts": null }).to_string());
    assert_has(
        &sandbox.remem(&["import", "--from", "claude-mem", "export.json"]).ok(),
        &["1 memory", "other -> other"],
    );
}

#[test]
fn remem_ais_markdown_and_packs_are_read() {
    let sandbox = Sandbox::new();
    let metadata = json!({ "source_id": 7, "project": sandbox.shop, "title": "Old", "memory_type": "architecture", "status": "archived", "created_at_epoch": 1772359200 });
    write(
        sandbox.shop.join("md/000007-x.md"),
        format!(
            "<!-- remem-metadata-start -->\n{metadata:#}\n<!-- remem-metadata-end -->\n\n# Issue \\#4\n\nFaster installs.\n"
        ),
    );
    let line = format!(
        "{}\n",
        json!({ "title": "Tabs", "content": "Use tabs", "memory_type": "preference", "scope": "global", "created_at_epoch": 1772359200 })
    );
    write(sandbox.shop.join("pack/memories.jsonl"), &line);
    write(
        sandbox.shop.join("pack/pack.json"),
        json!({ "project": sandbox.shop, "content_digest": plugin::sha256(line.as_bytes()) }).to_string(),
    );
    ["md", "pack"].iter().for_each(|path| drop(sandbox.remem(&["import", "--from", "remem-ai", path]).ok()));
    let expected = [
        "shop | decision | retired | Issue #4 | 2026-03-01T10:00:00Z",
        "- | preference | current | Tabs | 2026-03-01T10:00:00Z",
    ];
    assert_eq!(fields(&sandbox, &["project", "kind", "status", "title", "created_at"]), expected);
    write(sandbox.shop.join("pack/memories.jsonl"), "{}");
    sandbox.remem(&["import", "--from", "remem-ai", "pack"]).fails(1, "does not match the digest");
}

#[test]
fn the_hosts_own_memories_find_their_projects() {
    let sandbox = Sandbox::new();
    let slug = sandbox.shop.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let memory = sandbox.home.join(".claude/projects").join(slug).join("memory");
    write(
        memory.join("pkg.md"),
        "---\nname: pkg\ndescription: Package manager\nmetadata:\n  type: feedback\n---\nUse pnpm.",
    );
    write(memory.join("MEMORY.md"), "# Index\n- [Packages](pkg.md) - hint\nThe port is 8080.");
    write(memory.join("remem_sessions.md"), "generated");
    let summary = |text: &str, day: u8| {
        format!(
            "thread_id: t1\nupdated_at: 2026-03-0{day}T10:00:00+00:00\ncwd: {}\n\n# Moved\n\n{text}",
            sandbox.shop.display()
        )
    };
    sandbox.remem(&["import", "--from", "claude-memory"]).ok();
    for (text, day) in [("To pnpm", 1), ("To pnpm 9", 2)] {
        write(sandbox.home.join(".codex/memories/rollout_summaries/a.md"), summary(text, day));
        sandbox.remem(&["import", "--from", "codex-memory"]).ok();
    }
    let expected = [
        "shop | note | current | The port is 8080.",
        "shop | preference | current | Use pnpm.",
        "shop | note | superseded | To pnpm",
        "shop | note | current | To pnpm 9",
    ];
    assert_eq!(fields(&sandbox, &["project", "kind", "status", "text"]), expected);
}

#[test]
fn notes_and_decision_records_are_imported_with_their_status() {
    let sandbox = Sandbox::new();
    write(
        sandbox.shop.join("docs/1.md"),
        "\u{feff}# 1. Use Postgres\r\n\r\nDate: 2025-02-03\r\n\r\n## Status\r\n\r\nAccepted\r\n",
    );
    write(sandbox.shop.join("docs/2.MD"), "# Use Mongo\n\n* **Status:** Superseded by 1");
    write(sandbox.shop.join("docs/adr/3.md"), "---\ntitle: 'Use Kafka'\nstatus: proposed\n---\nMaybe.");
    sandbox.remem(&["import", "docs"]).ok();
    assert_has(&sandbox.remem(&["import", "docs"]).ok(), &["3 already stored"]);
    assert_eq!(
        fields(&sandbox, &["kind", "status", "title"]),
        ["decision | current | 1. Use Postgres", "decision | retired | Use Mongo", "note | current | Use Kafka"]
    );
    assert_eq!(sandbox.export()[0]["created_at"], "2025-02-03T00:00:00Z");
}

#[test]
fn markdown_exports_import_again_and_carry_edits_back() {
    let sandbox = Sandbox::new();
    let id = sandbox.save(&[
        "Use pnpm\n\n---\nremem: 1\nstill the same memory",
        "--title",
        "Packages: \"why\"",
        "--topic",
        "pkg",
        "--kind",
        "decision",
    ]);
    sandbox.save(&["# Not a title\nbut text"]);
    sandbox.remem(&["export", "--format", "markdown", "-o", "notes"]).ok();
    write(sandbox.shop.join("all.md"), sandbox.remem(&["export", "--format", "markdown"]).ok());
    let sorted = |sandbox: &Sandbox| {
        std::collections::BTreeSet::from_iter(fields(sandbox, &["id", "kind", "title", "topic", "text", "created_at"]))
    };
    for source in ["notes", "all.md"] {
        let elsewhere = Sandbox::new();
        elsewhere.remem(&["import", sandbox.shop.join(source).to_str().unwrap()]).ok();
        assert_eq!(sorted(&elsewhere), sorted(&sandbox));
    }
    let file = sandbox.shop.join(format!("notes/packages-why-{id}.md"));
    assert!(!read(&file).contains(sandbox.home.to_str().unwrap()));
    write(&file, read(&file).replace("pnpm", "bun"));
    let export = || sandbox.remem(&["export", "--format", "markdown", "-o", "notes"]);
    export().fails(2, "has an edit that is not in the store");
    assert_has(&sandbox.remem(&["import", "notes"]).ok(), &["1 updated"]);
    assert_eq!(sandbox.search("bun"), [id.as_str()]);
    sandbox.remem(&["forget", &id, "--yes"]).ok();
    export().ok();
    assert_eq!(files_under(&sandbox.shop.join("notes")).len(), 1);
}

#[test]
fn review_lists_stale_duplicate_and_unused_memories_until_they_are_settled() {
    let sandbox = Sandbox::new();
    write(sandbox.shop.join("a.rs"), "one");
    let stale = sandbox.save(&["Retries are in a.rs"]);
    write(sandbox.shop.join("a.rs"), "two");
    sandbox.save(&["Deploys run from the main branch only"]);
    let duplicate = sandbox.save(&["Deploys only run from branch main"]);
    sandbox
        .import(
            ["zebra", "giraffe"]
                .map(|text| json!({ "text": text, "id": format!("{text}00000000"), "created_at": "2020-01-01" })),
        )
        .ok();
    sandbox.search("giraffe");
    assert_eq!(ids(&sandbox.remem(&["review"]).ok()), [&stale, &duplicate, "zebra00000000"]);
    assert_has(&sandbox.context("session-start", json!({})), &["may be stale: a.rs changed"]);

    sandbox.remem(&["review", "--confirm", &stale, "zebra"]).ok();
    sandbox.remem(&["retire", &duplicate]).ok();
    assert_has(&sandbox.remem(&["review"]).ok(), &["Nothing needs review"]);
}

#[test]
fn a_file_replaces_its_own_earlier_versions_only() {
    let sandbox = Sandbox::new();
    let import = |service: &str, text: &str| {
        write(sandbox.shop.join(service).join("adr/1.md"), text);
        sandbox.remem(&["import", &format!("{service}/adr")]).ok();
        fields(&sandbox, &["status", "text"])
            .into_iter()
            .filter_map(|line| line.strip_prefix("current | ").map(str::to_owned))
            .collect::<Vec<_>>()
    };
    import("one", "alpha");
    assert_eq!(import("two", "other"), ["alpha", "other"]);
    assert_eq!(import("one", "beta"), ["other", "beta"]);
    assert_eq!(import("one", "alpha"), ["alpha", "other"]);
    assert_eq!(import("one", "Status: Superseded\nalpha"), ["other"]);
}

#[test]
fn a_merged_project_has_one_memory_a_topic_and_survives_an_export() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    let other = sandbox.folder("other");
    sandbox.save(&["Use npm", "--topic", "pkg"]);
    let later = ids(&sandbox.remem_in(&other, &["save", "Use pnpm", "--topic", "pkg"]).ok());
    sandbox.remem(&["project", "merge", "other", "shop"]).ok();
    elsewhere.import(sandbox.export()).ok();
    assert_eq!(elsewhere.export(), sandbox.export());
    [&other, &sandbox.shop]
        .iter()
        .for_each(|folder| assert_eq!(ids(&elsewhere.remem_in(folder, &["search", "use"]).ok()), later));
}
