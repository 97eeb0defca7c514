//! The code index.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::Path, process::Stdio};

use serde_json::json;

use crate::support::*;

pub const AUTH: &str = "import time\n\n\nclass Session:\n    def close(self):\n        pass\n\n    # Swaps an expired token for a new one.\n    def refresh_access_token(self):\n        if self.expired():\n            raise AuthError(\"grant was revoked by the issuer\")\n        return self.post(api_key=\"k9f8e7d6c5b4\")\n";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    write(sandbox.shop.join("src/auth.py"), AUTH);
    write(
        sandbox.shop.join("tests/test_auth.py"),
        "def test_refresh_token():\n    Session().refresh_access_token()  # refresh token\n",
    );
    write(sandbox.shop.join("deploy.conf"), "replicas 3\nregion north\n");
    sandbox.commit(&sandbox.shop, "Add auth");
    sandbox
}

fn paths(answer: &str) -> Vec<&str> {
    answer
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with([' ', '#']))
        .filter_map(|line| Some(line.split_once(':')?.0))
        .collect()
}

fn locate(sandbox: &Sandbox, folder: &Path, arguments: &[&str]) -> String {
    sandbox.remem_in(folder, &[&["locate"], arguments].concat()).ok()
}

#[test]
fn a_repository_that_was_never_indexed_answers_with_function_commit_and_decisions() {
    let sandbox = shop();
    let decision = sandbox.save(&["Tokens are renewed lazily", "--file", "src/auth.py", "--kind", "decision"]);
    let (mut server, commit) = (sandbox.mcp(), sandbox.git(&sandbox.shop, &["rev-parse", "--short=12", "HEAD"]));
    for query in ["where do we refresh tokens?", "refreshAccessToken", "grant was revoked by the issuer"] {
        let answer = server.call("code_locate", json!({ "query": query }));
        assert!(
            answer.starts_with(&format!(
                "In branch main, commit {commit}\nsrc/auth.py:9-12 Session > refresh_access_token\n"
            )),
            "{answer}"
        );
        assert!(ids(&answer) == [decision.as_str()] && !answer.contains("k9f8e7"), "{answer}");
    }
    assert_eq!(
        paths(&server.call("code_locate", json!({ "query": "refresh token", "path": "tests" }))),
        ["tests/test_auth.py"]
    );
    assert_eq!(
        paths(&server.call("code_locate", json!({ "query": "replicas token", "path": "*.conf" }))),
        ["deploy.conf"]
    );
    assert!(!sandbox.holds("revoked by"), "the index keeps no source");

    sandbox.stop(
        sandbox
            .log("s")
            .user("Make renewal lazy")
            .tool("Edit", json!({ "file_path": "src/auth.py" }), Ok(""))
            .reply("Done"),
    );
    assert_has(
        &sandbox.remem_in(&sandbox.shop.join("src"), &["why", "auth.py"]).ok(),
        &[&decision, "Make renewal lazy"],
    );
    assert_eq!(["src", ".", "sr"].map(|path| ids(&sandbox.remem(&["why", path]).ok()).len()), [2, 2, 0]);
}

#[test]
fn every_answer_follows_the_working_tree() {
    let sandbox = shop();
    let mut server = sandbox.mcp();
    let mut locate = |query: &str| server.call("code_locate", json!({ "query": query }));
    locate("token");
    for word in ["zebra", "otter"] {
        write(sandbox.shop.join("new.rs"), format!("fn {word}() {{}}"));
        assert_has(&locate(word), &["with uncommitted edits", &format!("new.rs:1-1 {word}")]);
    }
    for (mark, word) in [("--skip-worktree", "wombat"), ("--assume-unchanged", "numbat")] {
        sandbox.git(&sandbox.shop, &["update-index", mark, "src/auth.py"]);
        write(sandbox.shop.join("src/auth.py"), word);
        assert_eq!(paths(&locate(word)), ["src/auth.py"]);
    }
    fs::remove_file(sandbox.shop.join("deploy.conf")).unwrap();
    assert_has(&locate("zebra replicas"), &["No code matches"]);
    assert_eq!(sandbox.remem(&["index", "--committed", "--json"]).json()["uncommitted"], false);
}

#[test]
fn branches_and_worktrees_share_work_and_keep_their_own_views() {
    let sandbox = shop();
    let index = |folder: &Path| sandbox.remem_in(folder, &["index", "--json", "--no-wait", "--allow-removals"]).json();
    assert_eq!(
        (index(&sandbox.shop)["read"].as_u64(), index(&sandbox.shop)["unchanged"].as_bool()),
        (Some(3), Some(true))
    );
    sandbox.git(&sandbox.shop, &["worktree", "add", "-qb", "refunds", "../refunds"]);
    let worktree = sandbox.home.join("code/refunds");
    write(worktree.join("refund.go"), "package x\n\nfunc IssueRefund() {}\n");
    sandbox.commit(&worktree, "Add refunds");
    assert_eq!((index(&worktree)["read"].as_u64(), index(&sandbox.shop)["unchanged"].as_bool()), (Some(1), Some(true)));

    assert!(paths(&locate(&sandbox, &sandbox.shop, &["IssueRefund"])).iter().all(|path| *path != "refund.go"));
    assert_has(
        &locate(&sandbox, &sandbox.shop, &["IssueRefund", "--branch", "refunds"]),
        &["In branch refunds", "refund.go:3-3", "func IssueRefund"],
    );
    sandbox.remem(&["locate", "x", "--branch=--help"]).fails(2, "Branches: main, refunds");

    sandbox.git(&worktree, &["checkout", "-q", "--detach"]);
    sandbox.remem_in(&worktree, &["index"]).fails(2, "detached");
    assert_eq!(sandbox.remem_in(&worktree, &["index", "--from-hook"]).fails(1, "detached").out, "");
    assert_has(&locate(&sandbox, &worktree, &["IssueRefund"]), &["detached HEAD", "refund.go:3-3"]);

    sandbox.git(&sandbox.shop, &["worktree", "remove", "../refunds"]);
    sandbox.git(&sandbox.shop, &["branch", "-qD", "refunds"]);
    assert_eq!(index(&sandbox.shop)["pruned"], 3);
    assert_eq!(paths(&locate(&sandbox, &sandbox.shop, &["replicas"])), ["deploy.conf"]);
}

#[test]
fn what_should_not_be_indexed_is_left_out_with_its_reason() {
    let sandbox = shop();
    let outside = sandbox.home.join("outside.txt");
    write(&outside, "zebra");
    std::os::unix::fs::symlink(&outside, sandbox.shop.join("link.txt")).unwrap();
    sandbox.repo("code/shop/module");
    let key = "zebra\n-----BEGIN PRIVATE KEY-----\nabc\n";
    let (large, minified) = ("zebra\n".repeat(400_000), "zebra;".repeat(2000));
    let skipped = [
        (".env", "zebra"),
        ("deploy/signing.txt", key),
        ("a.dat", "zebra\0"),
        ("api.go", "// Code generated. DO NOT EDIT.\nzebra"),
        ("large.txt", &large),
        ("app.js", &minified),
    ];
    skipped
        .iter()
        .chain(&[(".gitignore", "out/"), ("out/a.txt", "zebra")])
        .for_each(|(name, content)| write(sandbox.shop.join(name), content));
    write(sandbox.shop.join(OsStr::from_bytes(b"#odd \xe9\n.rs")), b"\xef\xbb\xbffn zebra( {\r\n\xff");
    for _ in ["untracked", "committed"] {
        let preview = sandbox.remem(&["index", "--dry-run"]).ok();
        assert_has(
            &preview,
            &[
                ".env (may hold",
                "signing.txt (may hold",
                "a.dat (binary)",
                "api.go (generated)",
                "large.txt (over 1 MB)",
                "app.js (minified)",
                "link.txt (a link",
                "skip module",
                "take src/auth.py",
            ],
        );
        assert_eq!(paths(&locate(&sandbox, &sandbox.shop, &["zebra"])), ["./#odd \u{fffd}\\n.rs"]);
        sandbox.commit(&sandbox.shop, "Add everything");
    }
}

#[test]
fn unusual_checkouts_answer_and_a_home_folder_is_refused() {
    let sandbox = shop();
    let (plain, unborn, clone) = (sandbox.folder("plain"), sandbox.folder("unborn"), sandbox.folder("clone"));
    sandbox.git(&unborn, &["init", "-qb", "main"]);
    [&plain, &unborn].iter().for_each(|folder| write(folder.join("auth.py"), AUTH));
    sandbox.git(
        &clone,
        &["clone", "-q", "--depth=1", "--sparse", url::Url::from_file_path(&sandbox.shop).unwrap().as_str(), "."],
    );
    for (folder, state) in [(&plain, "without git"), (&unborn, "no commit yet"), (&clone, "branch main")] {
        assert_has(
            &locate(&sandbox, folder, &["refresh_access_token"]),
            &[state, "auth.py:9-12", "def refresh_access_token"],
        );
    }
    sandbox.remem_in(&sandbox.home, &["locate", "x"]).fails(2, "home or system folder");

    for (branch, text) in [("other", "replicas zebra"), ("main", "replicas otter")] {
        sandbox.git(&sandbox.shop, &["checkout", "-qB", branch, "main"]);
        write(sandbox.shop.join("deploy.conf"), text);
        sandbox.commit(&sandbox.shop, text);
    }
    for operation in ["merge", "rebase"] {
        assert_ne!(
            sandbox
                .command("git")
                .args(["-c", "user.name=d", "-c", "user.email=d@example.invalid", operation, "other"])
                .run()
                .code,
            Some(0)
        );
        assert_has(&locate(&sandbox, &sandbox.shop, &["zebra"]), &["with uncommitted edits", "deploy.conf:1-"]);
        sandbox.git(&sandbox.shop, &[operation, "--abort"]);
    }
}

#[test]
fn crowds_kills_and_damage_only_cost_a_rebuild() {
    let sandbox = shop();
    let memory = sandbox.save(&["Untouched"]);
    (0..300).for_each(|number| {
        write(sandbox.shop.join(format!("m{number}.rs")), format!("fn item{number}() {{}}\n").repeat(60))
    });
    for moment in [10, 60, 200] {
        let mut indexer = sandbox.command(REMEM).arg("index").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(moment));
        indexer.kill().and_then(|()| indexer.wait()).unwrap();
    }
    at_once(4, |_| assert_has(&sandbox.remem(&["index"]).ok(), &["303 files"]));
    let database = || {
        files_under(&sandbox.data().join("code"))
            .into_iter()
            .find(|file| file.extension().is_some_and(|extension| extension == "db"))
            .unwrap()
    };
    write(database(), [7; 9000]);
    assert_has(&sandbox.remem(&["index"]).ok(), &["303 read anew"]);

    write(sandbox.shop.join("late.rs"), "fn item7() {}");
    let lock = remem::system::files::Lock::wait(&database().with_extension("lock")).unwrap();
    assert_has(
        &locate(&sandbox, &sandbox.shop, &["item7"]),
        &["\nwarning: the index lacks 1 file of 304", "\nnext_step: ", "remem index", "m7.rs:"],
    );
    drop(lock);
    sandbox.remem(&["index"]).ok();
    assert_eq!(sandbox.search("untouched"), [memory]);
}

#[test]
fn git_hooks_join_existing_ones_and_stop_refreshes_an_existing_index() {
    let sandbox = shop();
    let hooks = sandbox.folder("hooks");
    sandbox.git(&sandbox.shop, &["config", "core.hooksPath", hooks.to_str().unwrap()]);
    let (shell, other) = (
        "#!/bin/sh\necho commit >>\"$HOME/ran\"\nexit 0\n",
        "#!/usr/bin/env perl\nopen(F, '>>', \"$ENV{HOME}/ran\"); print F 'checkout';\n",
    );
    write_executable(hooks.join("post-commit"), shell);
    write_executable(hooks.join("post-checkout"), other);
    sandbox.hook("stop", json!({}));
    (0..2).for_each(|_| assert_has(&sandbox.remem(&["hooks", "install"]).ok(), &["Codex", "Claude Code", "\"Stop\""]));
    assert!(
        !sandbox.data().join("code").exists() && read(hooks.join("post-commit")).matches("--from-hook").count() == 1
    );

    write(sandbox.shop.join("a.rs"), "fn zebra() {}");
    sandbox.commit(&sandbox.shop, "Add a zebra");
    sandbox.git(&sandbox.shop, &["checkout", "-qb", "next"]);
    assert_eq!(read(sandbox.home.join("ran")), "commit\ncheckout");
    eventually("the commit is indexed", || sandbox.holds("zebra"));
    write(sandbox.shop.join("a.rs"), "fn otter() {}");
    assert_eq!(sandbox.hook("stop", json!({})), "");
    eventually("the edit is indexed", || sandbox.holds("otter"));

    sandbox.remem(&["hooks", "uninstall"]).ok();
    assert_eq!(
        (
            read(hooks.join("post-commit")).as_str(),
            read(hooks.join("post-checkout")).as_str(),
            files_under(&hooks).len()
        ),
        (shell, other, 2)
    );
}
