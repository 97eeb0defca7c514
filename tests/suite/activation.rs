//! `install`, `uninstall`, `rule` and `doctor`.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = "\u{feff}{\r\n  // mine\r\n  \"model\": \"x\",\r\n  \"hooks\": {\"SessionStart\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"remember.sh\"}]}]}\r\n}\r\n";
const CONFIG: &str = "# mine\nmodel = \"x\"   # why\n\n[mcp_servers.other]\ncommand = \"other\"\n";

#[test]
fn install_merges_repeats_without_change_and_is_undone_exactly() {
    let sandbox = Sandbox::new();
    let (settings, config, hooks) = (
        sandbox.home.join("dotfiles/settings.json"),
        sandbox.home.join(".codex/config.toml"),
        sandbox.home.join(".codex/hooks.json"),
    );
    write(&settings, SETTINGS);
    write(&config, CONFIG);
    fs::set_permissions(&settings, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&settings, sandbox.folder(".claude").join("settings.json")).unwrap();
    let snapshot = || {
        files_under(&sandbox.home)
            .into_iter()
            .filter(|file| !file.starts_with(sandbox.data()))
            .map(|file| (fs::read(&file).unwrap(), file))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let before = snapshot();

    assert_has(
        &sandbox.remem(&["install", "--target", "all", "--dry-run"]).ok(),
        &["+[mcp_servers.remem]", "on stop --host claude"],
    );
    assert!(snapshot() == before && !sandbox.data().exists());
    assert_has(&sandbox.remem(&["install", "--target", "all"]).ok(), &["trust", "remem backfill"]);
    assert!(
        read(&config).starts_with(CONFIG)
            && !read(&config).contains("trusted_hash")
            && read(&settings).starts_with("\u{feff}{\r\n  // mine")
    );
    assert!(
        read(&settings).find("remember.sh") < read(&settings).find("on session-start")
            && settings.metadata().unwrap().permissions().mode() & 0o777 == 0o640
    );
    let installed = snapshot();
    sandbox.remem(&["install", "--target", "all"]).ok();
    assert!(snapshot() == installed);

    let saved: Value = serde_json::from_str(&read(&hooks)).unwrap();
    let run_hook = || {
        sandbox
            .command("sh")
            .args(["-c", saved["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap()])
            .feed("{}")
            .ok()
    };
    assert_has(&run_hook(), &["additionalContext"]);
    fs::remove_file(sandbox.data().join("bin/remem")).unwrap();
    assert_eq!(run_hook(), "");

    sandbox.remem(&["uninstall", "--target", "all"]).ok();
    assert!(snapshot() == before);
}

#[test]
fn uninstall_keeps_what_the_user_added_since() {
    let sandbox = Sandbox::new();
    let settings = sandbox.shop.join(".claude/settings.local.json");
    sandbox.remem(&["install", "--target", "claude", "--hooks-only", "--project", "."]).ok();
    assert!(!sandbox.home.join(".claude").exists() && !sandbox.shop.join(".mcp.json").exists());
    write(&settings, read(&settings).replacen('{', "{\"model\": \"x\",", 1));
    sandbox.remem(&["uninstall", "--target", "claude", "--project", "."]).ok();
    assert_eq!(serde_json::from_str::<Value>(&read(settings)).unwrap(), json!({ "model": "x" }));
}

#[test]
fn a_file_that_will_not_parse_stops_everything() {
    let sandbox = Sandbox::new();
    for broken in ["{\"hooks\":", "[]", "{\"hooks\": {\"Stop\": 3}}"] {
        write(sandbox.home.join(".claude/settings.json"), broken);
        sandbox.remem(&["install", "--target", "all", "--hooks-only"]).fails(2, "settings.json cannot be merged into");
        assert!(read(sandbox.home.join(".claude/settings.json")) == broken && !sandbox.home.join(".codex").exists());
    }
}

#[test]
fn the_rule_is_merged_once_and_leaves_the_rest() {
    let sandbox = Sandbox::new();
    let file = sandbox.shop.join("AGENTS.md");
    write(&file, "# Mine\r\n\r\nBe kind.");
    (0..2).for_each(|_| drop(sandbox.remem(&["rule", "install"]).ok()));
    assert!(read(&file).starts_with("# Mine\r\n\r\nBe kind.\r\n") && read(&file).matches("agent_capture").count() == 1);
    assert!(!sandbox.shop.join("CLAUDE.md").exists());
    sandbox.remem(&["rule", "uninstall"]).ok();
    assert_eq!(read(&file), "# Mine\r\n\r\nBe kind.");

    let block = "<!-- remem:start -->\nold\n<!-- remem:end -->\n";
    write(&file, format!("<!-- remem:start -->\nMine\n{block}"));
    sandbox.remem(&["rule", "install"]).fails(2, "without <!-- remem:end -->");
    write(&file, format!("{block}Mine\n{block}"));
    sandbox.remem(&["rule", "uninstall"]).ok();
    assert_eq!(read(&file).trim(), "Mine");
}

#[test]
fn doctor_names_each_problem_and_its_fix() {
    let sandbox = Sandbox::new();
    sandbox.remem(&["install", "--target", "all"]).ok();
    let doctor = || sandbox.remem(&["doctor"]).fails(1, "problem").out;
    assert_has(
        &doctor(),
        &["Codex Stop hook: not trusted", "Claude Code Stop hook: it has never run", "fix: start a new"],
    );

    let log = sandbox.log("s");
    sandbox.stop(log.raw("{\"type\":\"hologram\"}\n".repeat(200)));
    sandbox.command(REMEM).args(["on", "prompt", "--host", "claude"]).feed("{").ok();
    let settings = sandbox.home.join(".claude/settings.json");
    write(&settings, read(&settings).replacen('{', "{\"enabledPlugins\": {\"remem@remem-local\": true},", 1));
    write(sandbox.data().join("config.toml"), "colour = 1");
    let findings = [
        "Stop hook: last ran",
        "UserPromptSubmit hook: its last run failed",
        "read, nothing understood",
        "duplicate",
        "unknown field `colour`",
    ];
    assert_has(&doctor(), &findings);
    assert_has(&sandbox.remem(&["status"]).ok(), &findings);
}

#[test]
fn the_hosts_folders_are_taken_from_their_variables() {
    let mut sandbox = Sandbox::new();
    let (codex, claude) = (sandbox.folder("elsewhere/codex"), sandbox.folder("elsewhere/claude"));
    write(codex.join("sessions/t.jsonl"), sandbox.recorded("codex"));
    write(claude.join("projects/p/t.jsonl"), sandbox.recorded("claude"));
    sandbox.variables = vec![("CODEX_HOME", codex.clone()), ("CLAUDE_CONFIG_DIR", claude.clone())];
    sandbox.remem(&["install", "--target", "all"]).ok();
    for file in
        [codex.join("hooks.json"), codex.join("config.toml"), claude.join("settings.json"), claude.join(".claude.json")]
    {
        assert_has(&read(file), &["remem"]);
    }
    assert_has(&sandbox.remem(&["backfill"]).ok(), &["from 2 transcripts"]);
    assert!([".codex", ".claude", ".claude.json"].iter().all(|default| !sandbox.home.join(default).exists()));
}
