//! Publishing commits, and locating code in them.

use std::fs;

use serde_json::json;

use super::laptops::sharing;
use crate::support::{
    REMEM, Run, Sandbox, assert_has, eventually, read,
    team::{HTTP, Team, consent, on_both},
    write, write_executable,
};

on_both!(
    a_commit_is_published_once_and_only_after_its_own_opt_in,
    local_work_on_a_stale_branch_replaces_nothing,
    history_and_files_are_not_lost_by_accident,
    a_hook_offers_a_sign_in_sparingly
);

fn with_code(team: &Team) -> Sandbox {
    let laptop = sharing(team, "writer", "member");
    write(
        laptop.shop.join("src/auth.py"),
        "API_KEY = 'ab12.cd34ef56gh78'\n\ndef refresh_token(user):\n    return renew(user)\n",
    );
    write(laptop.shop.join(".env"), "WITHHELD=1\n");
    (0..4).for_each(|number| {
        let code = format!("# <private>\n# WITHHELD\n# </private>\ndef part{number}():\n    pass\n");
        write(laptop.shop.join(format!("src/part{number}.py")), code)
    });
    laptop.commit(&laptop.shop, "Code");
    laptop
}

fn a_commit_is_published_once_and_only_after_its_own_opt_in(team: &mut Team) {
    let (laptop, agent) = (with_code(team), team.agent("acme", "ci", "read"));
    laptop.save(&["Tokens in src/auth.py are renewed early"]);
    laptop.remem(&["index"]).ok();
    assert!(team.sql("SELECT id FROM blobs").is_empty());
    laptop.remem(&["share", "--code"]).fails(2, "--yes");
    assert_has(&laptop.remem(&["share", "--code", "--yes"]).ok(), &["5 files"]);
    write(laptop.shop.join("src/part0.py"), "def WITHHELD_edit(): pass\n");
    write(laptop.shop.join("draft.py"), "def WITHHELD_draft(): pass\n");
    assert_has(&laptop.remem(&["index"]).ok(), &["5 files, 5 sent. The team can search it"]);
    let stored = team.sql("SELECT content FROM blobs").concat();
    assert!(!stored.contains("WITHHELD") && !stored.contains("cd34"), "{stored}");
    let uploads = team.log().matches("code/").count();
    assert_has(&laptop.remem(&["index"]).ok(), &["nothing was sent"]);
    assert_eq!(team.log().matches("code/").count(), uploads + 1);

    let commit = laptop.git(&laptop.shop, &["rev-parse", "--short=12", "HEAD"]);
    let locate = |more: (&str, &str)| {
        agent.call("code_locate", json!({ "query": "where do we refresh tokens", more.0: more.1 }))
    };
    assert_has(
        &locate(("commit", &commit)),
        &[&format!("In branch main, commit {commit}\nsrc/auth.py:3-4 refresh_token"), "renewed early"],
    );
    assert_has(&agent.call("code_locate", json!({ "query": "part3" })), &["-5 part3"]);
    assert_has(&locate(("commit", "abc1234")), &["\nwarning: your commit abc1234", "\nnext_step: "]);
    assert_has(
        &locate(("branch", "next")),
        &["In branch main", "\nwarning: branch next is not published", "\nnext_step: "],
    );

    laptop.git(&laptop.shop, &["checkout", "-qb", "next"]);
    laptop.commit(&laptop.shop, "More");
    assert_has(&laptop.remem(&["index", "--no-wait"]).ok(), &["6 files, 2 sent", "unverified"]);
    assert_has(
        &agent.call("code_locate", json!({ "query": "WITHHELD_draft", "branch": "next" })),
        &["In branch next", "draft.py:1-1"],
    );
    assert!(!agent.call("code_locate", json!({ "query": "WITHHELD_draft" })).contains("draft.py"));
    team.admin(&["unpublish", "acme", "shop", "--branch", "next"]).ok();
    assert!(!team.sql("SELECT content FROM blobs").concat().contains("WITHHELD"));
    eventually("no index has it", || !team.machine.holds("WITHHELD_draft"));
    assert_has(&locate(("commit", &commit)), &["src/auth.py:3-4"]);
}

fn local_work_on_a_stale_branch_replaces_nothing(team: &mut Team) {
    let (writer, peer) = (with_code(team), sharing(team, "peer", "member"));
    let origin = writer.shop.to_str().unwrap();
    peer.git(&peer.shop, &["fetch", "-q", origin]);
    peer.git(&peer.shop, &["reset", "-q", "--hard", "FETCH_HEAD"]);
    let publish = |laptop: &Sandbox, file: &str| {
        write(laptop.shop.join(file), "pass\n");
        laptop.commit(&laptop.shop, file);
        laptop.remem(&["share", "--code", "--yes"]).ok();
        laptop.remem(&["index"]).ok()
    };
    assert_has(&publish(&writer, "theirs.py"), &["Published"]);
    assert_has(&publish(&peer, "ours.py"), &["this branch lacks the team's commit"]);
    // As a forced push leaves it.
    peer.git(&peer.shop, &["update-ref", "refs/remotes/origin/main", "HEAD"]);
    assert_has(&peer.remem(&["index"]).ok(), &["Published"]);
}

fn history_and_files_are_not_lost_by_accident(team: &mut Team) {
    let laptop = with_code(team);
    laptop.remem(&["share", "--code", "--yes"]).ok();
    let commit_at = |date: &str, options: &[&str]| {
        let mut git = laptop.command("git");
        git.args([
            "-c",
            "user.name=dev",
            "-c",
            "user.email=dev@example.invalid",
            "commit",
            "--allow-empty",
            "-qam",
            date,
        ])
        .args(options)
        .env("GIT_COMMITTER_DATE", date)
        .run()
        .ok();
        laptop.remem(&["index"])
    };
    laptop.remem(&["index"]).ok();
    assert_has(&commit_at("2001-01-02T00:00:00Z", &[]).ok(), &["Published"]);
    assert_has(&commit_at("2001-01-03T00:00:00Z", &["--amend"]).ok(), &["Published"]);
    assert_has(&commit_at("2001-01-01T00:00:00Z", &["--amend"]).ok(), &["newer commit"]);
    laptop.git(&laptop.shop, &["reset", "-q", "--hard", "HEAD~"]);
    assert_has(&laptop.remem(&["index"]).ok(), &["newer commit"]);

    (0..3).for_each(|number| fs::remove_file(laptop.shop.join(format!("src/part{number}.py"))).unwrap());
    commit_at("2002-01-01T00:00:00Z", &[]).fails(2, "lacks 3 of the 5 files");
    // A hook waits only briefly for the server, so a busy machine may miss the refusal.
    eventually("a hook reports the refusal", || {
        let ran = laptop.remem(&["index", "--from-hook"]);
        assert!(ran.out.is_empty() && ran.code != Some(2));
        ran.code == Some(1) && ran.err.contains("--allow-removals")
    });
    assert_has(&laptop.remem(&["index", "--allow-removals"]).ok(), &["2 files, 0 sent"]);
    team.stop();
    assert_eq!(laptop.remem(&["index", "--from-hook"]).ok(), "");
}

fn a_hook_offers_a_sign_in_sparingly(team: &mut Team) {
    let laptop = with_code(team);
    laptop.remem(&["share", "--code", "--yes"]).ok();
    laptop.remem(&["logout"]).ok();
    let (opened, declined) = (laptop.home.join("opened"), laptop.data().join("team/declined"));
    write(&opened, "");
    ["xdg-open", "open"].iter().for_each(|name| {
        write_executable(laptop.home.join("bin").join(name), "#!/bin/sh\necho \"$1\" >>\"$HOME/opened\"\n")
    });
    let hook = |screen: (&str, &str)| {
        let mut hook = laptop.command(REMEM);
        hook.args(["index", "--from-hook"])
            .env("PATH", format!("{}/bin:/usr/bin:/bin", laptop.home.display()))
            .env(screen.0, screen.1);
        assert_eq!(hook.run().fails(3, "not signed in").out, "");
    };
    let answer = |number: usize, decision: &str| {
        eventually("the browser opens", || read(&opened).lines().count() == number);
        fs::remove_file(&declined).unwrap();
        hook(("DISPLAY", ":9"));
        assert!(!declined.exists(), "one is open already");
        HTTP.get(consent(read(&opened).lines().last().unwrap(), "writer", &[("decision", decision)])).send().unwrap();
    };
    laptop.remem(&["index"]).fails(3, "login");
    hook(("SSH_CONNECTION", "1"));
    assert!(!declined.exists());
    hook(("DISPLAY", ":9"));
    answer(1, "deny");
    eventually("the refusal is noted", || declined.exists());
    hook(("DISPLAY", ":9"));
    fs::File::open(&declined)
        .unwrap()
        .set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(3700))
        .unwrap();
    hook(("DISPLAY", ":9"));
    answer(2, "allow");
    eventually("the hook publishes", || {
        laptop.remem(&["index", "--from-hook"]).code == Some(0) && !team.sql("SELECT name FROM branches").is_empty()
    });
}
