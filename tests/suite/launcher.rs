//! Choosing and copying a runtime.

use std::fs;

use serde_json::json;

use crate::support::{
    plugin::{Plugin, fake_runtime},
    *,
};

#[test]
fn candidates_are_taken_in_order_and_path_only_on_request() {
    let sandbox = Sandbox::new();
    let (plugin, chosen, on_path) = (Plugin::new(&sandbox), sandbox.home.join("chosen"), sandbox.folder("bin"));
    let launcher = |arguments: &[&str]| {
        plugin.launcher(arguments).env("PATH", format!("{}:/usr/bin:/bin", on_path.display())).run()
    };
    write_executable(sandbox.shop.join("target/release/remem"), fake_runtime(VERSION, "workspace"));
    write_executable(on_path.join("remem"), fake_runtime(VERSION, "path"));
    let status = launcher(&["status", "--json"]).fails(1, "unreleased").json();
    assert!(
        status["selected"].is_null()
            && status["candidates"].as_array().unwrap().iter().all(|candidate| candidate["problem"].is_string())
    );
    launcher(&["exec", "--", "whoami"]).fails(1, "--adopt-path");
    launcher(&["install"]).fails(1, "build from source");

    for (source, path) in [
        ("repo-debug", plugin.root.join("target/debug/remem")),
        ("repo-release", plugin.root.join("target/release/remem")),
        ("plugin-data", sandbox.data().join("bin/remem")),
        ("plugin-data", plugin.data().join("bin/remem")),
    ] {
        write_executable(&path, fake_runtime(VERSION, source));
        assert_eq!(
            launcher(&["status", "--json"]).json()["selected"],
            json!({ "source": source, "path": path, "version": VERSION })
        );
    }
    assert!(!sandbox.data().join("runtimes").exists(), "status changes nothing");

    write_executable(&chosen, fake_runtime(VERSION, "env"));
    assert_eq!(plugin.launcher(&["exec", "--", "whoami"]).env("REMEM_BINARY", &chosen).run().ok(), "env\n");
    plugin
        .launcher(&["exec", "--", "whoami"])
        .env("REMEM_BINARY", "/no/such")
        .run()
        .fails(1, "REMEM_BINARY (/no/such) is unusable: not found");

    launcher(&["install", "--adopt-path"]).ok();
    fs::remove_dir_all(&on_path).unwrap();
    assert_eq!(plugin.runs(), "path");
}

#[test]
fn versions_must_match_unless_the_user_says_otherwise() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    write_executable(plugin.root.join("target/release/remem"), fake_runtime("0.0.9", "old"));
    write_executable(plugin.root.join("target/debug/remem"), "#!/bin/sh\necho other 1.0\n");
    assert_has(&plugin.run(&["path"]).fails(1, "it is version 0.0.9").err, &["printed \"other 1.0\""]);
    assert_eq!(plugin.launcher(&["exec", "--", "whoami"]).env("REMEM_ALLOW_VERSION_MISMATCH", "1").run().ok(), "old\n");
    plugin.run(&["path"]).fails(1, "it is version 0.0.9");
}

#[test]
fn a_hung_candidate_is_killed_and_a_bad_timeout_is_named() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    write_executable(plugin.root.join("target/release/remem"), "#!/bin/sh\nsleep 86413 &\nwait\n");
    write_executable(plugin.root.join("target/debug/remem"), fake_runtime(VERSION, "debug"));
    let with_timeout = |value: &str, arguments: &[&str]| {
        plugin.launcher(arguments).env("REMEM_RUNTIME_VERSION_TIMEOUT_MS", value).run()
    };
    assert_has(&with_timeout("1500", &["status"]).ok(), &["timed out after 1500 ms", "* repo-debug"]);
    eventually("its child is gone too", || processes_with("sleep 86413").is_empty());
    with_timeout("1500", &["path"]).ok();
    for value in ["0", "-5", "1.5", "soon"] {
        with_timeout(value, &["path"]).fails(1, "REMEM_RUNTIME_VERSION_TIMEOUT_MS must be a positive");
    }
}

#[test]
fn a_warm_start_runs_no_probe_and_leaves_no_wrapper() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox);
    let counting = format!(
        "#!/bin/sh\nif [ \"$1\" = --version ]; then echo >>\"$HOME/probes\"; echo remem {VERSION}; else echo $$; exit 7; fi\n"
    );
    write_executable(plugin.root.join("target/release/remem"), counting);
    plugin.run(&["path"]).ok();
    fs::remove_file(sandbox.home.join("probes")).unwrap();

    let launcher = plugin.launcher(&["exec", "--", "whoami"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let (pid, output) = (launcher.id(), launcher.wait_with_output().unwrap());
    assert_eq!((output.stdout, output.status.code()), (format!("{pid}\n").into_bytes(), Some(7)));
    assert!(!sandbox.home.join("probes").exists());
}

#[test]
fn install_picks_up_a_rebuild_for_every_host_while_the_old_one_runs() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox).with_build();
    let mut servers = at_once(10, |_| plugin.serve());
    assert!(servers.iter_mut().all(|server| server.tools().contains(&"agent_search".to_owned())));
    assert!(!plugin.run(&["status"]).ok().contains("older"));

    write_executable(plugin.root.join("target/release/remem"), fake_runtime(VERSION, "rebuilt"));
    assert_has(&plugin.run(&["status"]).ok(), &["older than the build"]);
    plugin.launcher(&["install"]).env_remove("PLUGIN_DATA").run().ok();
    assert_eq!(plugin.runs(), "rebuilt");
    assert!(servers[0].call("agent_capture", json!({ "text": "The old one still serves" })).starts_with('#'));
    assert!(files_under(&sandbox.home).iter().all(|file| !file.to_string_lossy().contains("staging")));
}

#[test]
fn skills_are_installed_and_edits_are_kept() {
    let sandbox = Sandbox::new();
    let install = |arguments: &[&str]| {
        sandbox.command(LAUNCHER).args(["skills", "install", "--target"]).args(arguments).run().ok()
    };
    install(&["codex"]);
    assert_eq!(
        read(sandbox.home.join(".agents/skills/remem-memory/SKILL.md")),
        read(format!("{SOURCE}/skills/remem-memory/SKILL.md"))
    );

    let skill = sandbox.shop.join(".claude/skills/remem-memory/SKILL.md");
    write(&skill, "an older version of ours");
    write(skill.with_file_name(".remem-installed"), plugin::sha256(b"an older version of ours"));
    install(&["claude", "--project", "."]);
    assert_has(&read(&skill), &["agent_capture"]);
    write(&skill, "mine");
    assert_has(&install(&["claude", "--project", "."]), &["you edited it"]);
    assert_eq!(read(&skill), "mine");
}
