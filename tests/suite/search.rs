//! Finding things by words.

use serde_json::json;

use crate::support::*;

#[test]
fn sentences_identifiers_typos_and_cjk_find_their_memory() {
    let sandbox = Sandbox::new();
    for (text, queries) in [
        ("Dropped Redis for cost", &["why did we drop redis"][..]),
        ("refreshAccessToken retries once", &["refresh access token", "refresh_access_token", "refreshaccesstoken"]),
        ("The precommit hook formats", &["pre-commit"]),
        ("Migrations need a transaction", &["migartions", "transacton"]),
        ("修复nginx缓存问题", &["缓存", "nginx", "存"]),
        ("認証エラーを直した", &["認証"]),
        ("캐시를 비운다", &["캐시"]),
        ("The db is sharded", &["db", "database"]),
        ("The engine is written in C++", &["c++"]),
    ] {
        let id = sandbox.save(&[text]);
        queries.iter().for_each(|query| assert_eq!(sandbox.search(query).first(), Some(&id), "{query}"));
    }
    assert_has(&sandbox.remem(&["search", "migartions"]).ok(), &[r#"searched for "migrations""#]);
}

#[test]
fn no_query_is_syntax() {
    let sandbox = Sandbox::new();
    sandbox.save(&["Something unrelated"]);
    for query in ["foo::bar", "it's", "\"open", "a AND", "NEAR(", "*", "%", "-x", "'; DROP TABLE records; --"] {
        assert_has(&sandbox.remem(&["search", "--", query]).ok(), &["No results."]);
    }
}

#[test]
fn stored_text_cannot_pose_as_a_hit() {
    let sandbox = Sandbox::new();
    let id = sandbox.save(&["Real note\n#fake1 decision\r#fake2 \u{1b}[2J", "--title", "A\n#fake3"]);
    for shown in [sandbox.remem(&["search", "real note"]).ok(), sandbox.remem(&["show", &id]).ok()] {
        assert_eq!(ids(&shown.replace('\r', "\n")), [id.as_str()]);
        assert!(!shown.contains('\u{1b}'));
    }
}

#[test]
fn filters_apply_before_the_limit() {
    let sandbox = Sandbox::new();
    let chatter = (0..300).map(|number| json!({ "text": format!("cache cache {number}"), "created_at": "2026-05-01" }));
    let wanted = json!({ "ref": "wanted", "text": "A long lesson that mentions the cache only once in passing", "kind": "lesson", "created_at": "2026-03-10T23:00:00Z" });
    sandbox.import(chatter.chain([wanted])).ok();
    for filter in
        [&["--kind", "lesson"][..], &["--until", "2026-03-10"], &["--since", "March 2026", "--until", "March 2026"]]
    {
        let hits = sandbox.remem(&[&["search", "cache", "--json"], filter].concat()).json();
        assert_eq!(hits["hits"].as_array().unwrap().iter().map(|hit| &hit["ref"]).collect::<Vec<_>>(), ["wanted"]);
    }
    assert_eq!(ids(&sandbox.remem(&["search", "cache", "--limit", "500"]).ok()).len(), 100);
}

#[test]
fn ten_hits_are_small_and_show_the_matching_part() {
    let sandbox = Sandbox::new();
    let filler = "Nothing of interest is said in this sentence. ".repeat(100);
    sandbox
        .import((0..12).map(|number| json!({ "text": format!("{filler}The webhook {number} times out. {filler}") })))
        .ok();
    let hits = sandbox.remem(&["search", "webhook times out"]).ok();
    assert_eq!((ids(&hits).len(), hits.matches("The webhook").count()), (10, 10));
    assert!(hits.len() < 3200, "{} bytes", hits.len());
}

#[test]
fn a_date_in_the_question_prefers_that_time() {
    let sandbox = Sandbox::new();
    let yesterday = remem::text::time::Time(remem::text::time::Time::now().0 - 86_400_000);
    let entries = [("march", json!("2025-03-12")), ("june", json!("2025-06-12")), ("recent", json!(yesterday))];
    sandbox
        .import(entries.map(
            |(label, at)| json!({ "ref": label, "text": format!("Outage of the queue, {label}1"), "created_at": at }),
        ))
        .ok();
    for (question, label) in [
        ("queue outage in March 2025", "march"),
        ("the outage on 12 June 2025", "june"),
        ("what did we do yesterday", "recent"),
    ] {
        assert_eq!(sandbox.remem(&["search", question, "--json"]).json()["hits"][0]["ref"], label);
    }
}

#[test]
fn an_answer_is_found_by_its_question_and_a_decision_outranks_the_talk() {
    let sandbox = Sandbox::new();
    let talk = ["Which queue library should we pick?", "BullMQ, since it needs no new service.", "Unrelated remark"];
    sandbox.import(talk.map(|text| json!({ "session": "s", "speaker": "user", "text": text }))).ok();
    assert_has(&sandbox.remem(&["search", "which queue library did we pick"]).ok(), &["BullMQ"]);

    let decision = sandbox.save(&[
        "Background jobs use the BullMQ queue library, because Redis is there already",
        "--kind",
        "decision",
    ]);
    let hits = sandbox.remem(&["search", "which queue library did we pick", "--explain"]).ok();
    assert_eq!(ids(&hits)[0], decision);
    assert_has(&hits, &["words", "context", "standing"]);
    assert_has(
        &sandbox.remem(&["show", &sandbox.search("service")[0]]).ok(),
        &["Before it", "Which queue", "After it", "Unrelated"],
    );
}

#[test]
fn exact_error_text_beats_its_words_scattered() {
    let sandbox = Sandbox::new();
    let exact = sandbox.save(&["Saw connection reset by peer, so raise keepalive"]);
    sandbox.save(&["Each peer gets a reset link per connection"]);
    assert_eq!(sandbox.search("connection reset by peer")[0], exact);
}

#[test]
fn near_duplicates_collapse_unless_a_number_differs() {
    let sandbox = Sandbox::new();
    let text = "The nightly export job reads orders from the replica, writes compressed files to storage, and alerts the team on port";
    sandbox
        .import(
            [("a", "8080"), ("b", "8080"), ("c", "8080 now"), ("d", "9090")]
                .map(|(label, end)| json!({ "ref": label, "text": format!("{text} {end}") })),
        )
        .ok();
    let hits = sandbox.remem(&["search", "nightly export"]).ok();
    assert_eq!(ids(&hits).len(), 2);
    assert_has(&hits, &["(+2 like it)"]);
}

#[test]
fn a_note_says_when_its_branch_is_unmerged_or_its_file_has_changed() {
    let sandbox = Sandbox::new();
    sandbox.git(&sandbox.shop, &["checkout", "-qb", "retry"]);
    write(sandbox.shop.join("retry.rs"), "fn retry() {}");
    sandbox.commit(&sandbox.shop, "Add retries");
    let id = sandbox.save(&["Retries live in retry.rs."]);
    let shown = || sandbox.remem(&["search", "retries"]).ok() + &sandbox.remem(&["show", &id]).ok();
    assert!(!shown().contains('['));

    sandbox.git(&sandbox.shop, &["checkout", "-q", "main"]);
    assert_eq!(shown().matches("[from unmerged branch retry; may be stale: retry.rs gone since]").count(), 2);
    sandbox.git(&sandbox.shop, &["merge", "-q", "retry"]);
    assert!(!shown().contains('['));
    write(sandbox.shop.join("retry.rs"), "fn retry_twice() {}");
    assert_has(&shown(), &["[may be stale: retry.rs changed since]"]);
}

#[test]
fn an_empty_result_says_why() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.remem(&["search", "kafka"]).ok(), &["Nothing is stored for shop yet"]);
    sandbox.save(&["Orders use Postgres"]);
    sandbox.remem_in(&sandbox.repo("code/other"), &["save", "Events use Kafka"]).ok();
    assert_has(&sandbox.remem(&["search", "kafka"]).ok(), &["Try other words", "Other projects"]);
    assert_has(&sandbox.remem(&["search", "orders", "--kind", "fix"]).ok(), &["filters"]);
}
