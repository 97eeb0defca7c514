//! Reading the hosts' history.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::support::*;

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn recorded_transcripts_of_both_hosts_give_the_same_turn() {
    for (name, folder) in [
        ("claude", ".claude/projects/p"),
        ("codex", ".codex/sessions/2027/01/04"),
        ("codex-direct-tools", ".codex/archived_sessions"),
    ] {
        let sandbox = Sandbox::new();
        write(sandbox.home.join(folder).join("t.jsonl"), sandbox.recorded(name));
        assert_eq!(sandbox.remem(&["backfill"]).ok(), "Added 3 new messages from 1 transcript.\n");
        let messages = sandbox.messages();
        assert_eq!(messages[0], "user: The total test is failing. Fix it and remember why.");
        assert_has(
            &messages[1],
            &[
                "$ python3 -B test_total.py (exit 1: ",
                "AssertionError",
                "\nchanged total.py\n$ python3 -B test_total.py (exit 0)",
            ],
        );
        assert!(messages[2].starts_with("assistant: Fixed total()") && messages[1].lines().count() == 3);
        assert_has(
            &sandbox.export()[1].to_string(),
            &["\"created_at\":\"2027-01-04T20:3", "\"project\":\"shop\"", "\"branch\":\"main\""],
        );

        let elsewhere = Sandbox::new();
        elsewhere.import(sandbox.export()).ok();
        assert_eq!(elsewhere.export(), sandbox.export());
    }
}

#[test]
fn renaming_compressing_shortening_and_forking_add_nothing() {
    let sandbox = Sandbox::new();
    let (codex, claude) = (sandbox.recorded("codex"), sandbox.recorded("claude"));
    let (rollout, transcript) =
        (sandbox.home.join(".codex/sessions/a.jsonl"), sandbox.home.join(".claude/projects/p/a.jsonl"));
    write(&rollout, &codex);
    write(&transcript, &claude);
    sandbox.remem(&["backfill"]).ok();
    let before = sandbox.export();

    fs::remove_file(rollout).unwrap();
    write(sandbox.home.join(".codex/archived_sessions/b.jsonl.zst"), zstd::encode_all(codex.as_bytes(), 1).unwrap());
    write(&transcript, claude.lines().take(30).collect::<Vec<_>>().join("\r\n"));
    write(transcript.with_file_name("resumed.jsonl"), claude.replace("7a0a301e", "00000000"));
    let fork = json!({ "timestamp": "2027-02-01T00:00:00Z", "type": "session_meta", "payload": { "id": "fork", "forked_from_id": "01a2e265-8c95-79f3-836f-26ea1bab3a7f", "cwd": sandbox.shop } });
    write(sandbox.home.join(".codex/sessions/fork.jsonl"), format!("{fork}\n{codex}"));
    assert_has(&sandbox.remem(&["backfill"]).ok(), &["Added 0 new messages from 4 transcripts"]);
    fs::remove_dir_all(sandbox.home.join(".claude")).unwrap();
    assert_eq!(sandbox.export(), before);
}

#[test]
fn old_codex_shapes_subagents_and_rollbacks_are_understood() {
    let sandbox = Sandbox::new();
    let said = |role: &str, text: &str| json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] });
    let wrap =
        |kind: &str, payload: Value| json!({ "timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload });
    let event =
        |kind: &str, message: &str| wrap("event_msg", json!({ "type": kind, "message": message, "num_turns": 1 }));
    let meta =
        |id: &str, source: Value| wrap("session_meta", json!({ "id": id, "cwd": sandbox.shop, "source": source }));
    let files = [
        vec![
            json!({ "id": "t0", "timestamp": "2025-06-01T09:00:00Z" }),
            json!({ "record_type": "state" }),
            said("user", &format!("<environment_context><cwd>{}</cwd></environment_context>", sandbox.shop.display())),
            said("user", "oldest"),
            json!({ "type": "function_call", "name": "shell", "call_id": "c", "arguments": r#"{"command":["bash","-lc","ls"]}"# }),
            json!({ "type": "function_call_output", "call_id": "c", "output": r#"{"output":"denied","metadata":{"exit_code":2}}"# }),
        ],
        vec![
            meta("t1", json!("cli")),
            wrap("response_item", said("user", "again")),
            event("user_message", "again"),
            event("agent_message", "Done."),
            wrap("response_item", said("assistant", "Done.")),
            event("user_message", "again"),
            event("agent_message", "Done."),
            event("user_message", "withdrawn"),
            event("thread_rolled_back", ""),
        ],
        vec![
            meta("t2", json!({ "subagent": { "thread_spawn": { "parent_thread_id": "t1" } } })),
            event("user_message", "brief"),
        ],
        vec![meta("t3", json!({ "subagent": "memory_consolidation" })), event("user_message", "machinery")],
        vec![meta("t4", json!("exec")), event("user_message", "You are a memory observer. Summarise this.")],
    ];
    for (number, file) in files.into_iter().enumerate() {
        write(sandbox.home.join(format!(".codex/sessions/{number}.jsonl")), lines(file));
    }
    let sidechain = json!({ "type": "user", "uuid": "u", "isSidechain": true, "agentId": "a1", "sessionId": "s", "cwd": sandbox.shop, "message": { "content": "explore" } });
    write(sandbox.home.join(".claude/projects/p/s/subagents/a.jsonl"), lines([sidechain]));
    sandbox.remem(&["backfill"]).ok();

    let expected = [
        "user: oldest",
        "actions: $ ls (exit 2: denied)",
        "user: again",
        "assistant: Done.",
        "user: again",
        "assistant: Done.",
        "user: withdrawn",
        "agent: brief",
        "agent: explore",
    ];
    assert_eq!(sandbox.messages(), expected);
    assert!(sandbox.search("withdrawn").is_empty());
    assert_has(&sandbox.remem(&["search", "oldest"]).ok(), &["2025-06-01"]);
}

#[test]
fn a_bad_line_costs_only_itself() {
    let sandbox = Sandbox::new();
    let log = sandbox.log("s");
    let line = |text: &str| log.line("user", json!(text));
    log.user("first").raw("{\"type\":\"user\",broken\n").raw(line("lone HALF").replace("HALF", "\\ud83d"));
    log.raw(line("latin ~").bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect::<Vec<_>>());
    log.raw(line(&format!("huge {}", "filler ".repeat(7 << 20)))).user("after");
    let torn = line("torn");
    sandbox.remem(&["backfill"]).ok();
    log.raw(&torn[..40]);
    sandbox.remem(&["backfill"]).ok();
    log.raw(&torn[40..]);
    sandbox.remem(&["backfill"]).ok();
    let starts: Vec<String> = sandbox.messages().iter().map(|message| message[6..].chars().take(7).collect()).collect();
    assert_eq!(starts, ["first", "lone \u{fffd}", "latin \u{fffd}", "huge fi", "after", "torn"]);
    assert!(sandbox.messages()[3].len() < 40_000);
}

#[test]
fn what_is_forgotten_stays_forgotten() {
    let sandbox = Sandbox::new();
    let (one, two) = (sandbox.log("one"), sandbox.log("session-two"));
    one.user("quokkaberry").reply("Noted");
    two.user("wombatfruit").reply("Fine");
    sandbox.remem(&["backfill"]).ok();
    let message = ids(&sandbox.remem(&["search", "quokkaberry", "--kind", "message"]).ok()).remove(0);
    sandbox.remem(&["forget", &message, "session-two", "--yes"]).ok();
    two.user("wombatfruit again");
    [&one, &two].iter().for_each(|log| fs::rename(&log.path, log.path.with_extension("moved.jsonl")).unwrap());
    sandbox.remem(&["backfill"]).ok();
    assert!(!sandbox.holds("quokkaberry") && !sandbox.holds("wombatfruit"));
    assert_eq!(sandbox.messages(), ["assistant: Noted"]);
}

#[test]
fn a_killed_backfill_resumes() {
    let sandbox = Sandbox::new();
    for name in 0..30 {
        let log = sandbox.log(&format!("s{name}"));
        log.raw(
            (0..200)
                .map(|number| {
                    log.line(["user", "assistant"][number % 2], json!(format!("{number} {}", "x".repeat(3000))))
                })
                .collect::<String>(),
        );
    }
    let records = || sandbox.remem(&["status", "--json"]).json()["records"].as_u64().unwrap();
    let mut backfill = sandbox.command(REMEM).arg("backfill").stdout(Stdio::null()).spawn().unwrap();
    eventually("the first batch is in", || records() > 0);
    backfill.kill().unwrap();
    backfill.wait().unwrap();
    sandbox.remem(&["backfill"]).ok();
    assert_eq!(records(), 30 * 201);
}

#[test]
fn commands_retries_and_wakings_keep_their_own_work() {
    let sandbox = Sandbox::new();
    let log = sandbox.log("s");
    log.user("<command-name>/model</command-name><command-args>opus</command-args>")
        .user("build")
        .user("[Request interrupted by user]")
        .user("build");
    sandbox.stop(log.tool("Bash", json!({ "command": "make" }), Ok("")).reply("Built"));
    sandbox.stop(
        log.user("<task-notification>done</task-notification>")
            .tool("Bash", json!({ "command": "make" }), Err("Exit code 1\n"))
            .reply("Broken"),
    );
    sandbox.stop(log.user("<command-name>/deploy</command-name><command-args>prod</command-args>").reply("Deployed"));
    fs::rename(&log.path, log.path.with_file_name("moved.jsonl")).unwrap();
    sandbox.remem(&["backfill"]).ok();
    let expected = [
        "user: build",
        "user: build",
        "actions: $ make (exit 0)",
        "assistant: Built",
        "actions: $ make (exit 1)",
        "assistant: Broken",
        "user: /deploy prod",
        "assistant: Deployed",
    ];
    assert_eq!(sandbox.messages(), expected);
}

#[test]
fn turns_in_an_excluded_folder_stay_out_and_a_removed_worktree_is_known_by_its_remote() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.shop, &["remote", "add", "origin", "git@example.test:o/shop"]);
    sandbox.remem_in(&sandbox.repo("code/private"), &["project", "exclude"]).ok();
    sandbox.save(&["Known"]);
    let log = sandbox.log("s");
    log.user("public").reply("Yes").raw(log.line("user", json!("quokkaberry")).replace("code/shop", "code/private"));
    let meta = json!({ "id": "t", "cwd": sandbox.home.join("gone"), "git": { "repository_url": "https://u:pw0rd@example.test/o/shop.git" } });
    let events = [
        json!({ "type": "session_meta", "payload": meta }),
        json!({ "type": "event_msg", "payload": { "type": "user_message", "message": "zebra" } }),
    ];
    write(sandbox.home.join(".codex/sessions/t.jsonl"), lines(events));
    sandbox.remem(&["backfill"]).ok();
    assert!(
        !sandbox.search("public").is_empty()
            && !sandbox.search("zebra").is_empty()
            && !sandbox.holds("quokkaberry")
            && !sandbox.holds("pw0rd")
    );
}
