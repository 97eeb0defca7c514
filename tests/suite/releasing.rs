//! `scripts/release`, and the bundle that it versions.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    http::{Server, respond},
    plugin::Plugin,
    *,
};

fn release(sandbox: &Sandbox, plugin: &Plugin, arguments: &[&str]) -> Ran {
    sandbox
        .command(Path::new(REMEM).with_file_name("examples/release"))
        .args(arguments)
        .current_dir(&plugin.root)
        .env_remove("REMEM_OFFLINE")
        .run()
}

#[test]
fn the_check_fails_when_any_file_disagrees_and_a_bump_mends_it() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    let manifests = [
        "plugin.json",
        ".codex-plugin/plugin.json",
        "plugins/remem/.claude-plugin/plugin.json",
        "runtimes/remem-releases.json",
    ];
    for file in ["Cargo.toml", "Cargo.lock"].iter().chain(&manifests) {
        let path = plugin.root.join(file);
        write(&path, read(&path).replace(&format!("\"{VERSION}\""), "\"7.7.7\""));
        release(&sandbox, &plugin, &["check"]).fails(1, file);
        release(&sandbox, &plugin, &["bump", VERSION]).ok();
    }
    write(plugin.root.join("runtimes/remem-releases.txt"), "");
    release(&sandbox, &plugin, &["check"]).fails(1, "remem-releases.txt");
    assert_has(&release(&sandbox, &plugin, &["bump", "8.0.0"]).ok(), &["Every file has version 8.0.0"]);
}

#[test]
fn a_packaged_and_pinned_release_serves_memory() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    let dist = plugin.root.join("dist");
    release(&sandbox, &plugin, &["package", "--from", Path::new(REMEM).parent().unwrap().to_str().unwrap()]).ok();
    let archive = dist.join(format!("remem-{}.tar.gz", remem::launcher::platform()));
    assert_has(&read(dist.join("SHA256SUMS")), &[&plugin::sha256(std::fs::read(archive).unwrap())]);

    let server = Server::start(move |request, stream| {
        respond(stream, 200, "", &std::fs::read(dist.join(&request.path[1..])).unwrap())
    });
    release(&sandbox, &plugin, &["pin", &server.url]).ok();
    assert!(plugin.serve().call("agent_capture", json!({ "text": "x" })).starts_with('#'));
}

#[test]
fn the_bundle_loads_no_hooks_and_passes_our_variables_through_codex() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    assert!(files_under(&plugin.root).iter().all(|file| !file.ends_with("hooks.json") && !file.ends_with(".app.json")));
    let manifest: Value = serde_json::from_str(&read(plugin.root.join(".codex-plugin/plugin.json"))).unwrap();
    assert!(manifest.get("hooks").or(manifest.get("apps")).is_none());
    assert_has(
        &manifest["mcpServers"]["remem"]["env_vars"].to_string(),
        &["REMEM_HOME", "REMEM_OFFLINE", "REMEM_BINARY", "https_proxy", "HTTPS_PROXY"],
    );
    let tools = |agent: &str| {
        read(plugin.root.join(format!("plugins/remem/agents/{agent}.md")))
            .lines()
            .find(|line| line.starts_with("tools:"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(tools("reviewer"), "tools: Read, Glob, Grep, mcp__plugin_remem_remem__agent_search");
    assert_eq!(tools("researcher"), tools("reviewer") + ", mcp__plugin_remem_remem__agent_capture");
}
