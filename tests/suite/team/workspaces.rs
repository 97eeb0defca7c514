//! The tools, as a remote caller has them.

use serde_json::{Value, json};

use crate::support::{
    assert_has, ids,
    team::{HTTP, Team, on_both},
    write,
};

on_both!(
    what_one_member_captures_another_finds,
    workspaces_are_sealed,
    a_project_is_a_name_and_never_a_path,
    only_the_author_forgets_and_governance_is_logged,
    the_toolkit_is_a_resource,
);

fn what_one_member_captures_another_finds(team: &mut Team) {
    let (writer, viewer) = (team.agent("acme", "writer", "write"), team.agent("acme", "viewer", "read"));
    let capture = |text: &str| {
        writer.call(
            "agent_capture",
            json!({ "text": text, "kind": "decision", "topic": "packages", "workstream": "build" }),
        )
    };
    let (old, new) = (capture("Install with npm"), capture(&format!("Install with pnpm, using {}", viewer.token)));
    assert_has(&new, &["Replaces", &ids(&old)[0], "Secrets"]);
    writer.call("agent_workstream", json!({ "action": "update", "name": "Build", "next_step": "Pin the version" }));

    team.stop();
    std::fs::remove_dir_all(team.machine.data().join("server/replicas")).unwrap();
    team.resume();
    let found = viewer.search("how do we install");
    assert_eq!(ids(&found)[0], ids(&new)[0]);
    assert_has(&found, &["by writer", "[redacted]"]);
    assert_has(&viewer.call("agent_read", json!({ "ids": ids(&old), "project": null })), &["superseded by"]);
    assert_eq!(ids(&viewer.call("agent_timeline", json!({}))), ids(&new));
    assert_has(
        &writer.call("agent_workstream", json!({ "action": "show", "name": "build" })),
        &["Pin the version", "pnpm"],
    );

    assert_has(
        &viewer.refusal("agent_govern", json!({ "action": "retire", "ids": ids(&new), "confirm": true })),
        &["only read"],
    );
    let push = HTTP
        .post(format!("{}/api/v1/push", team.url))
        .bearer_auth(&viewer.token)
        .json(&json!({ "project": "new", "changes": [] }));
    assert_eq!(push.send().unwrap().status(), 403);
    assert_has(&writer.refusal("agent_capture", json!({ "text": "Mine", "global": true })), &["personal"]);
    assert_has(&writer.refusal("agent_govern", json!({ "action": "pin", "ids": ids(&new) })), &["personal"]);
    team.admin(&["role", "acme", "writer", "reader"]).ok();
    assert_eq!(writer.tools(), viewer.tools());
}

fn workspaces_are_sealed(team: &mut Team) {
    team.admin(&["create", "other"]).ok();
    team.admin(&["project", "other", "shop"]).ok();
    let (ours, theirs) = (team.agent("acme", "ci", "write"), team.agent("other", "ci", "write"));
    let id = ours.capture("The launch is code-named osprey");
    assert_has(&theirs.call("agent_search", json!({ "query": "osprey", "all_projects": true })), &["No results"]);
    assert_has(&theirs.refusal("agent_read", json!({ "ids": [id] })), &["no record"]);
    assert_has(
        &theirs.refusal("agent_govern", json!({ "action": "forget", "ids": [id], "confirm": true })),
        &["no record"],
    );
    let api = |call: &str, body: Value| {
        HTTP.post(format!("{}/api/v1/{call}", team.url))
            .bearer_auth(&theirs.token)
            .json(&body)
            .send()
            .unwrap()
            .text()
            .unwrap()
    };
    let forged = json!({ "memory": { "id": id, "text": "Overwritten", "author": "lead", "pinned": true, "updated_at": "2999-01-01" } });
    assert_eq!(api("push", json!({ "project": "shop", "changes": [forged] })), "[]");
    let flood = vec![json!({ "forgotten": id }); 4001];
    assert_has(&api("push", json!({ "project": "shop", "changes": flood })), &["at most 4000"]);
    let pulled = api("pull", json!({ "project": "shop", "after": 0 }));
    assert!(
        pulled.contains(r#""author":"ci""#) && !pulled.contains("osprey") && !pulled.contains("pinned"),
        "{pulled}"
    );
    assert_has(&ours.call("agent_read", json!({ "ids": [id] })), &["osprey"]);
}

fn a_project_is_a_name_and_never_a_path(team: &mut Team) {
    let (agent, folder) = (team.agent("acme", "ci", "write"), team.machine.shop.to_str().unwrap());
    write(team.machine.shop.join("keys.rs"), "fn server_side_secret() {}\n");
    team.admin(&["project", "acme", "docs"]).ok();
    for project in [json!(null), json!(""), json!("shpo"), json!(folder), json!("."), json!("~/code/shop")] {
        for (tool, field) in [("agent_search", "query"), ("agent_capture", "text"), ("code_locate", "query")] {
            assert_has(
                &agent.refusal(tool, json!({ "project": project, field: "server_side_secret" })),
                &["Projects: docs, shop"],
            );
        }
    }
    let located =
        agent.call("code_locate", json!({ "project": "SHOP", "query": "server_side_secret", "path": folder }));
    assert!(located.starts_with("warning: no code") && located.contains("\nnext_step: "), "{located}");
    agent.call("agent_capture", json!({ "text": "See keys.rs", "files": [format!("{folder}/keys.rs")] }));
    assert!(!team.sql("SELECT body FROM changes").concat().contains("blob"));
}

fn only_the_author_forgets_and_governance_is_logged(team: &mut Team) {
    let [writer, peer, lead] = ["writer", "peer", "lead"].map(|name| team.agent("acme", name, "write"));
    team.admin(&["role", "acme", "lead", "admin"]).ok();
    let (first, second) =
        (writer.capture("The customer is called Zanzibarite"), writer.capture("Invoices mention Quetzalcoatlus"));
    let govern = |action: &str, id: &str| json!({ "action": action, "ids": [id], "confirm": true });
    assert_has(&peer.refusal("agent_govern", govern("forget", &first)), &["only its author or an admin", "retire"]);
    peer.call("agent_govern", govern("retire", &first));
    writer.call("agent_govern", govern("forget", &first));
    lead.call("agent_govern", govern("forget", &second));
    assert_has(&peer.refusal("agent_read", json!({ "ids": [first] })), &["was forgotten"]);
    let log = team.admin(&["log", "acme"]).ok();
    assert_has(
        &log,
        &[
            &format!("peer: retire #{first}"),
            &format!("writer: forget #{first}"),
            &format!("lead: forget #{second}"),
            "make admin lead",
        ],
    );
    for word in ["Zanzibarite", "Quetzalcoatlus"] {
        assert!(
            !team.machine.holds(word) && !(team.sql("SELECT body FROM changes").concat() + &team.log()).contains(word)
        );
    }
}

fn the_toolkit_is_a_resource(team: &mut Team) {
    let agent = team.agent("acme", "ci", "read");
    let uri = agent.request("resources/list", json!({}))["resources"][0]["uri"].take();
    let toolkit: Value = serde_json::from_str(
        agent.request("resources/read", json!({ "uri": uri }))["contents"][0]["text"].as_str().unwrap(),
    )
    .unwrap();
    assert_has(toolkit["skills"][0]["content"].as_str().unwrap(), &["name: remem-memory"]);
    assert_has(toolkit["agents"][0]["content"].as_str().unwrap(), &["mcp__remem-team__agent_search"]);
    assert_eq!(toolkit["rule"]["paths"]["codex"], "AGENTS.md");
    assert_eq!(agent.request("resources/read", json!({ "uri": "file:///etc/passwd" })), Value::Null);
}
