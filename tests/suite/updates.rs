//! Upgrades, rollbacks, and two hosts on different versions.

use crate::support::{
    http::Server,
    plugin::{Plugin, fake_release, sha256, tarball},
    *,
};

fn released<'a>(sandbox: &'a Sandbox, version: &str) -> Plugin<'a> {
    Plugin::of_version(sandbox, version)
        .released(&Server::of(fake_release(version)).url, &sha256(fake_release(version)))
}

fn hooks_run(sandbox: &Sandbox) -> String {
    sandbox.command(sandbox.data().join("bin/remem")).run().ok().trim().to_owned()
}

#[test]
fn the_hooks_runtime_follows_the_newer_of_two_hosts() {
    let sandbox = Sandbox::new();
    let (old, new) = (released(&sandbox, "1.0.0"), released(&sandbox, "1.1.0"));
    assert_eq!([old.runs(), hooks_run(&sandbox)], ["1.0.0", "1.0.0"]);
    assert_eq!([new.runs(), hooks_run(&sandbox)], ["1.1.0", "1.1.0"]);
    assert_eq!(old.launcher(&["exec", "--", "whoami"]).env_remove("PLUGIN_DATA").run().ok(), "1.0.0\n");
    old.run(&["install", "--force"]).ok();
    assert_eq!([old.runs(), hooks_run(&sandbox)], ["1.0.0", "1.1.0"]);

    [&new.root, &new.data()].iter().for_each(|folder| std::fs::remove_dir_all(folder).unwrap());
    assert_eq!(hooks_run(&sandbox), "1.1.0", "it outlives the plugin");
}

#[test]
fn a_rollback_holds_until_an_update_or_an_upgrade() {
    let sandbox = Sandbox::new();
    let (first, second) = (released(&sandbox, "1.0.0"), released(&sandbox, "2.0.0"));
    first.runs();
    first.run(&["rollback"]).fails(2, "nothing to roll back to");
    second.runs();

    second.launcher(&["rollback"]).env_remove("PLUGIN_DATA").run().ok();
    assert_eq!([second.runs(), hooks_run(&sandbox)], ["1.0.0", "1.0.0"]);
    assert_has(&second.run(&["status"]).ok(), &["rolled back to 1.0.0"]);
    second.run(&["update"]).ok();
    assert_eq!([second.runs(), hooks_run(&sandbox)], ["2.0.0", "2.0.0"]);

    second.run(&["rollback"]).ok();
    assert_eq!([released(&sandbox, "3.0.0").runs(), hooks_run(&sandbox)], ["3.0.0", "3.0.0"]);
    released(&sandbox, "4.0.0").runs();
    let kept =
        ["1.0.0", "2.0.0", "3.0.0", "4.0.0"].map(|version| sandbox.data().join("runtimes").join(version).exists());
    assert_eq!(kept, [false, true, true, true]);
}

#[test]
fn a_rollback_is_refused_when_the_old_runtime_cannot_open_the_store() {
    let sandbox = Sandbox::new();
    Plugin::new(&sandbox).with_build().run(&["install"]).ok();
    sandbox.save(&["x"]);
    let newer = released(&sandbox, "9.0.0");
    newer.runs();
    sandbox.sql().pragma_update(None, "user_version", 999).unwrap();
    newer.run(&["rollback"]).fails(2, "upgraded by a newer remem");
    assert_eq!(hooks_run(&sandbox), "9.0.0");
}

#[test]
fn update_replaces_the_launcher_that_runs_it() {
    let sandbox = Sandbox::new();
    let launcher = sandbox.home.join("bin/remem-runtime");
    write_executable(&launcher, std::fs::read(LAUNCHER).unwrap());
    let update = |plugin: &Plugin| {
        sandbox.command(&launcher).arg("update").env("PLUGIN_ROOT", &plugin.root).env_remove("REMEM_OFFLINE").run()
    };
    let broken =
        tarball(&[("remem", plugin::fake_runtime("1.0.0", "").as_bytes()), ("remem-runtime", b"#!/bin/sh\nexit 1\n")]);
    update(&Plugin::of_version(&sandbox, "1.0.0").released(&Server::of(broken.clone()).url, &sha256(&broken)))
        .fails(1, "launcher");
    assert!(!sandbox.data().join("bin/remem-runtime").exists());

    assert_has(&update(&released(&sandbox, "2.0.0")).ok(), &["Replaced the launcher"]);
    for launcher in [launcher.clone(), sandbox.data().join("bin/remem-runtime")] {
        assert_eq!(sandbox.command(launcher).arg("--version").run().ok(), "remem-runtime 2.0.0\n");
    }
}
