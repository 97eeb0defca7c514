//! Which directories share a project.

use std::{fs, path::Path};

use serde_json::json;

use crate::support::*;

fn sees_note(sandbox: &Sandbox, folder: &Path) -> bool {
    !ids(&sandbox.remem_in(folder, &["search", "zebra"]).ok()).is_empty()
}

fn clone_as(sandbox: &Sandbox, path: &str, origin: &str) -> std::path::PathBuf {
    let clone = sandbox.folder(path);
    sandbox.git(&clone, &["clone", "-q", sandbox.shop.to_str().unwrap(), "."]);
    sandbox.git(&clone, &["remote", "set-url", "origin", origin]);
    clone
}

#[test]
fn subfolders_worktrees_links_and_clones_share_while_forks_and_namesakes_do_not() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.shop, &["remote", "add", "origin", "git@example.test:o/shop.git"]);
    sandbox.git(&sandbox.shop, &["worktree", "add", "-q", "../shop-fix"]);
    let worktree = sandbox.home.join("code/shop-fix");
    sandbox.remem_in(&worktree, &["save", "zebra"]).ok();
    sandbox.git(&sandbox.shop, &["worktree", "remove", "../shop-fix"]);
    std::os::unix::fs::symlink(&sandbox.shop, sandbox.home.join("link")).unwrap();

    assert!(sees_note(&sandbox, &sandbox.folder("code/shop/src/deep")));
    assert!(sees_note(&sandbox, &sandbox.home.join("link")));
    assert!(sees_note(&sandbox, &clone_as(&sandbox, "second", "https://u:pw0rd@example.test/o/shop")));
    assert!(!sees_note(&sandbox, &clone_as(&sandbox, "fork/shop", "git@example.test:someone/shop.git")));
    assert!(!sees_note(&sandbox, &sandbox.repo("elsewhere/shop")));
    assert!(!sandbox.holds("pw0rd"));
    assert_eq!(sandbox.remem(&["project", "list", "--json"]).json()[0]["name"], "shop");
}

#[test]
fn a_move_or_a_new_remote_keeps_the_project() {
    let sandbox = Sandbox::new();
    sandbox.save(&["zebra"]);
    let (moved, copied) = (sandbox.home.join("moved"), sandbox.home.join("other-disk"));
    fs::rename(&sandbox.shop, &moved).unwrap();
    assert!(sees_note(&sandbox, &moved));

    sandbox.command("cp").arg("-R").args([&moved, &copied]).run().ok();
    assert!(!sees_note(&sandbox, &copied), "a copy may be the start of another project");
    fs::remove_dir_all(&moved).unwrap();
    assert!(sees_note(&sandbox, &copied));

    for change in [
        &["add", "origin", "git@example.test:o/old"][..],
        &["set-url", "origin", "git@example.test:o/new"],
        &["rename", "origin", "hub"],
    ] {
        sandbox.git(&copied, &[&["remote"], change].concat());
        assert!(sees_note(&sandbox, &copied));
    }
}

#[test]
fn a_template_does_not_link_the_projects_made_from_it() {
    let sandbox = Sandbox::new();
    let first = clone_as(&sandbox, "first", "git@example.test:o/template");
    sandbox.remem_in(&first, &["save", "zebra"]).ok();
    sandbox.git(&first, &["remote", "set-url", "origin", "git@example.test:o/first"]);
    assert!(sees_note(&sandbox, &first));
    assert!(!sees_note(&sandbox, &clone_as(&sandbox, "second", "git@example.test:o/template")));
}

#[test]
fn another_repository_at_the_same_path_is_another_project() {
    let sandbox = Sandbox::new();
    sandbox.save(&["zebra"]);
    let aside = sandbox.home.join("aside");
    fs::rename(&sandbox.shop, &aside).unwrap();
    sandbox.git(&sandbox.folder("code/shop"), &["init", "-q"]);
    assert!(!sees_note(&sandbox, &sandbox.shop));
    sandbox.save(&["giraffe"]);
    assert!(sees_note(&sandbox, &aside));
}

#[test]
fn folders_without_git_are_projects_too() {
    let sandbox = Sandbox::new();
    sandbox.remem_in(&sandbox.home, &["save", "Saved in the home folder"]).ok();
    let notes = sandbox.folder("a/api");
    sandbox.remem_in(&notes, &["save", "zebra"]).ok();
    assert!(sees_note(&sandbox, &sandbox.folder("a/api/sub")));
    assert!(!sees_note(&sandbox, &sandbox.folder("b/api")) && !sees_note(&sandbox, &sandbox.home));
    sandbox.git(&notes, &["init", "-q"]);
    assert!(sees_note(&sandbox, &notes));
    sandbox.commit(&notes, "Start");
    assert!(sees_note(&sandbox, &notes));

    sandbox.remem_in(&sandbox.home.join("code"), &["save", "A zebra in the parent of repositories"]).ok();
    assert!(!sees_note(&sandbox, &sandbox.shop));
}

#[test]
fn the_workspace_comes_with_each_call_and_is_never_the_plugin_cache() {
    let sandbox = Sandbox::new();
    let (cache, other) = (sandbox.repo(".codex/plugins/cache/m/remem/1.0.0"), sandbox.repo("code/other"));
    let mut server = Mcp::start(sandbox.command(REMEM).arg("mcp").current_dir(cache));
    assert_has(&server.refusal("agent_capture", json!({ "text": "zebra" })), &["pass `project`"]);

    let sandbox_state = json!({ "codex/sandbox-state-meta": { "sandboxCwd": url::Url::from_file_path(&sandbox.shop).unwrap().as_str() } });
    let turn = json!({ "x-codex-turn-metadata": { "workspaces": { other.to_str().unwrap(): {} } } });
    for (meta, project) in [(sandbox_state, "for shop"), (turn, "for other")] {
        assert_has(
            &server
                .attempt(json!({ "name": "agent_capture", "arguments": { "text": "zebra" }, "_meta": meta }))
                .unwrap(),
            &[project],
        );
    }
    assert_eq!(ids(&server.call("agent_search", json!({ "query": "zebra", "project": "Shop" }))).len(), 1);
}

#[test]
fn projects_merge_and_can_be_excluded() {
    let sandbox = Sandbox::new();
    let fork = clone_as(&sandbox, "fork/shop", "git@example.test:someone/shop");
    sandbox.save(&["giraffe"]);
    sandbox.remem_in(&fork, &["save", "zebra"]).ok();
    assert_has(
        &sandbox.remem(&["project", "list"]).ok(),
        &["shop (here): 1 memory", "shares its first commit with fork-shop"],
    );
    sandbox.remem(&["project", "merge", "fork-shop", "shop"]).ok();
    assert!(sees_note(&sandbox, &sandbox.shop) && sees_note(&sandbox, &fork));

    sandbox.remem(&["project", "exclude"]).ok();
    sandbox.remem_in(&sandbox.repo("code/shop/vendored"), &["save", "x"]).fails(2, "excluded");
    sandbox.remem(&["project", "include", "shop"]).ok();
    sandbox.save(&["x"]);
}
