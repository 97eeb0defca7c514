//! Input far past each limit is refused by a process that may use only a fraction of its size.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::json;

use crate::support::*;

/// A gigabyte of zeroes that takes no room on the disk.
fn huge(path: PathBuf) -> PathBuf {
    write(&path, "");
    File::create(&path).unwrap().set_len(1 << 30).unwrap();
    path
}

fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"ulimit -d 250000; exec "$0" "$@""#, REMEM]).args(arguments);
    command
}

fn fed(mut command: Command, input: &Path) -> Ran {
    command.stdin(File::open(input).unwrap()).stderr(Stdio::piped()).output().unwrap().into()
}

#[test]
fn endless_input_is_refused_on_every_way_in() {
    let sandbox = Sandbox::new();
    let input = huge(sandbox.shop.join("huge.md"));
    let run = |arguments: &[&str]| fed(capped(&sandbox, arguments), &input);
    run(&["save", "-"]).fails(2, "100000 bytes");
    run(&["import", "-"]).fails(1, "16 MB");
    run(&["import", "huge.md"]).fails(1, "256 MB");
    run(&["import", "huge.md", "--from", "claude-mem"]).fails(1, "256 MB");
    run(&["login", "http://127.0.0.1:1", "--with-token"]).fails(2, "no token");
    assert_has(&run(&["mcp"]).ok(), &["the limit is 4 MB"]);
    assert_has(&run(&["index", "--dry-run"]).ok(), &["skip huge.md (over 1 MB)"]);

    assert_eq!(run(&["on", "prompt", "--host", "claude"]).ok(), "");
    assert_has(&read(sandbox.data().join("hooks/claude-prompt.error")), &["64 MB"]);

    let id = sandbox.save(&["Short"]);
    capped(&sandbox, &["edit", &id]).env("EDITOR", "truncate -s 1G").run().fails(2, "100000 bytes");
    huge(sandbox.data().join("config.toml"));
    assert_has(&run(&["doctor"]).out, &["config.toml", "64 MB"]);
    huge(sandbox.home.join(".claude/settings.json"));
    run(&["install", "--target", "claude"]).fails(1, "64 MB");
}

#[test]
fn a_transcript_line_of_any_length_costs_only_itself() {
    let sandbox = Sandbox::new();
    let log = sandbox.log("s");
    log.user("before");
    File::options().write(true).open(&log.path).unwrap().set_len(300 << 20).unwrap();
    log.raw("\n").user("after");
    capped(&sandbox, &["backfill"]).run().ok();
    assert_eq!(sandbox.messages(), ["user: before", "user: after"]);
}

#[test]
fn another_tools_database_need_not_fit_in_memory() {
    let sandbox = Sandbox::new();
    let theirs = rusqlite::Connection::open(sandbox.folder(".claude-mem").join("claude-mem.db")).unwrap();
    let rows = "CREATE TABLE observations AS WITH RECURSIVE numbers(id) AS (SELECT 1 UNION SELECT id + 1 FROM numbers LIMIT 3000) \
        SELECT id, 'Note ' || id AS title, hex(zeroblob(45000)) AS unused FROM numbers";
    theirs.execute_batch(rows).unwrap();
    assert_has(&capped(&sandbox, &["import", "--from", "claude-mem"]).run().ok(), &["3000 memories"]);
}

#[test]
fn each_limit_takes_its_largest_input_and_refuses_the_next() {
    let sandbox = Sandbox::new();
    let (id, mut server) = (sandbox.save(&["Short"]), sandbox.mcp());
    type Arguments<'a> = &'a dyn Fn(usize) -> serde_json::Value;
    let limits: [(&str, usize, Arguments); 6] = [
        ("agent_capture", 100_000, &|size| json!({ "text": "x".repeat(size) })),
        ("agent_search", 100_000, &|size| json!({ "query": "word ".repeat(size)[..size] })),
        ("agent_capture", 500, &|size| json!({ "text": "Titled", "title": "x".repeat(size) })),
        ("agent_capture", 200, &|size| json!({ "text": "Filed", "files": vec!["a.rs"; size] })),
        ("agent_read", 100, &|size| json!({ "ids": vec![&id; size] })),
        ("agent_govern", 10_000, &|size| json!({ "action": "retire", "ids": vec![&id; size] })),
    ];
    for (tool, limit, arguments) in limits {
        server.call(tool, arguments(limit));
        assert_has(&server.refusal(tool, arguments(limit + 1)), &[&limit.to_string()]);
    }
}
