//! Sharing and syncing.

use remem::system::{files::Lock, home::Home};
use serde_json::json;

use crate::support::{
    REMEM, Run, Sandbox, assert_has, eventually, ids, processes_with,
    team::{Team, on_both},
};

on_both!(
    only_what_was_shown_and_agreed_leaves_the_machine,
    changes_travel_by_themselves,
    offline_edits_keep_both_revisions,
    a_relabel_undoes_no_edit,
    the_later_choice_holds_whoever_syncs_last,
    a_dropped_project_returns_only_when_someone_shares_it,
    what_changed_while_unshared_arrives_later,
    a_wrong_name_is_reported_and_can_be_mended,
    forgetting_reaches_every_copy,
    a_sign_in_renews_ends_and_binds_shares,
    a_reader_follows_and_sends_nothing,
);

pub fn sharing(team: &Team, name: &str, role: &str) -> Sandbox {
    let laptop = team.laptop(name, role);
    laptop.remem(&["share", "--yes"]).ok();
    laptop
}

fn sync(laptops: &[&Sandbox]) {
    laptops.iter().chain(laptops).for_each(|laptop| drop(laptop.remem(&["sync"]).ok()));
}

/// Until this is dropped, not even a job syncs.
fn hold_sync(laptop: &Sandbox) -> Lock {
    Lock::wait(&Home::at(laptop.data()).lock("sync")).unwrap()
}

fn only_what_was_shown_and_agreed_leaves_the_machine(team: &mut Team) {
    let writer = team.laptop("writer", "member");
    let id = writer.save(&["Prices are integer cents", "--kind", "decision"]);
    writer.remem(&["pin", &id]).ok();
    writer.save(&["PRIVATE preference", "--global"]);
    writer.remem(&["workstream", "update", "PRIVATE plan"]).ok();
    writer.remem_in(&writer.repo("code/diary"), &["save", "PRIVATE other project"]).ok();
    writer
        .import([
            json!({ "session": "s", "speaker": "user", "text": "PRIVATE message" }),
            json!({ "text": "Imported note", "ref": "PRIVATE/path" }),
        ])
        .ok();

    let preview = writer.remem(&["share", "--dry-run"]).ok();
    assert_has(&preview, &["acme", "2 memories", "integer cents"]);
    writer.remem(&["share"]).fails(2, "--yes");
    assert_has(&writer.remem(&["sync"]).ok(), &["No project is shared"]);
    assert_eq!(team.sql("SELECT body FROM changes").len(), 1);
    assert_has(&writer.remem(&["share", "--yes"]).ok(), &["shop: sent 2"]);
    writer.import([json!({ "session": "s", "speaker": "user", "text": "PRIVATE later message" })]).ok();
    writer.remem(&["project", "merge", "diary"]).fails(2, "unshare");
    assert_has(&writer.remem(&["sync", "--full"]).ok(), &["sent 2, received 0"]);
    let stored = team.sql("SELECT body FROM changes").concat();
    assert!(!(stored.clone() + &preview).contains("PRIVATE") && !stored.contains("pinned"), "{stored}");

    let peer = sharing(team, "peer", "member");
    assert_has(&peer.remem(&["search", "prices"]).ok(), &[&format!("#{id} decision"), "by writer"]);
    assert_has(&writer.remem(&["show", &id]).ok(), &["pinned"]);
    assert_has(&peer.remem(&["status"]).ok(), &["signed in to acme", "as peer", "shared shop", "0 changes to send"]);
    writer.remem(&["unshare"]).ok();
    writer.save(&["PRIVATE afterthought"]);
    sync(&[&writer, &peer]);
    assert!(!peer.holds("PRIVATE"));
}

fn changes_travel_by_themselves(team: &mut Team) {
    let (writer, agent) = (sharing(team, "writer", "member"), team.agent("acme", "ci", "write"));
    writer.save(&["Sent after a command"]);
    eventually("the command's memory arrives", || agent.search("command").contains("by writer"));
    writer.mcp().call("agent_capture", json!({ "text": "Sent after a tool call" }));
    eventually("the tool's memory arrives", || agent.search("tool").contains("by writer"));

    let id = agent.capture("Fetched after a hook");
    eventually("a hook has it fetched", || {
        let _ = std::fs::remove_file(writer.data().join("team/last-sync.json"));
        writer.command(REMEM).args(["on", "session-start", "--host", "codex"]).feed("{}").ok().contains(&id)
    });

    // A server that takes connections and never answers.
    team.stop();
    let silent = std::net::TcpListener::bind(team.url.trim_start_matches("http://")).unwrap();
    writer.save(&["Saved while the server hangs"]);
    assert_has(
        &writer.command(REMEM).args(["on", "session-start", "--host", "codex"]).feed("{}").ok(),
        &["server hangs"],
    );
    drop(silent);
    eventually("no job is left", || processes_with("remem sync-quietly").is_empty());
}

fn offline_edits_keep_both_revisions(team: &mut Team) {
    let (writer, peer) = (sharing(team, "writer", "member"), sharing(team, "peer", "member"));
    let (edited, retired) = (writer.save(&["Timeout is 10 s"]), writer.save(&["Logs are kept a week"]));
    let first = writer.save(&["Install with npm", "--topic", "packages"]);
    sync(&[&writer, &peer]);
    writer.remem(&["pin", &first]).ok();
    team.stop();
    writer.remem(&["edit", &edited, "Timeout is 20 s"]).ok();
    peer.remem(&["edit", &edited, "Timeout is 30 s"]).ok();
    writer.remem(&["retire", &retired]).ok();
    peer.remem(&["edit", &retired, "Logs are kept a month"]).ok();
    let (earlier, later) = (
        writer.save(&["Install with yarn", "--topic", "packages"]),
        peer.save(&["Install with pnpm", "--topic", "packages"]),
    );
    writer.remem(&["sync"]).fails(1, "cannot reach");
    assert_has(&writer.remem(&["status"]).ok(), &["the last sync failed", "4 changes to send"]);

    team.resume();
    sync(&[&peer, &writer]);
    let agent = team.agent("acme", "ci", "read");
    for read in [&writer, &peer]
        .map(|laptop| laptop.remem(&["show", &edited, &retired, &earlier]).ok())
        .into_iter()
        .chain([agent.call("agent_read", json!({ "ids": [edited, retired, earlier] }))])
    {
        assert_has(
            &read,
            &[
                "by writer, edited by peer\n  Timeout is 30 s",
                "Timeout is 20 s",
                "Timeout is 10 s",
                "[retired]\n  Logs are kept a month",
                &format!("superseded by #{later}"),
            ],
        );
    }
    assert_has(&writer.remem(&["show", &later]).ok(), &["pinned"]);
    peer.remem(&["restore", &first]).ok();
    sync(&[&peer, &writer]);
    for current in
        [writer.remem(&["timeline"]).ok(), peer.remem(&["timeline"]).ok(), agent.call("agent_timeline", json!({}))]
    {
        assert_eq!(ids(&current), [first.clone(), edited.clone()]);
    }
}

fn a_relabel_undoes_no_edit(team: &mut Team) {
    let (writer, peer) = (sharing(team, "writer", "member"), sharing(team, "peer", "member"));
    let id = writer.save(&["Timeout is 10 s"]);
    sync(&[&writer, &peer]);
    team.stop();
    peer.remem(&["edit", &id, "Timeout is 30 s"]).ok();
    writer.save(&["Timeout is 10 s", "--kind", "decision"]);
    team.resume();
    sync(&[&peer, &writer]);
    assert_has(&peer.remem(&["search", "timeout"]).ok(), &["decision", "Timeout is 30 s"]);
}

fn the_later_choice_holds_whoever_syncs_last(team: &mut Team) {
    let (writer, peer) = (sharing(team, "writer", "member"), sharing(team, "peer", "member"));
    for (round, order) in [[&writer, &peer], [&peer, &writer]].into_iter().enumerate() {
        let save = |laptop: &Sandbox, text: &str, topic: &str| {
            laptop.save(&[&format!("{text} {topic}{round}"), "--topic", &format!("{topic}{round}")])
        };
        let [early, late] =
            ["early", "late"].map(|topic| [save(&writer, "First", topic), save(&writer, "Second", topic)]);
        sync(&order);
        team.stop();
        peer.remem(&["restore", &early[0]]).ok();
        let [wins, loses] = ["early", "late"].map(|topic| save(&writer, "Third", topic));
        peer.remem(&["restore", &late[0]]).ok();
        let held = order.map(hold_sync);
        team.resume();
        for (lock, laptop) in held.into_iter().zip(order) {
            drop(lock);
            sync(&[laptop]);
        }
        sync(&order);
        for laptop in order {
            let current = ids(&laptop.remem(&["timeline"]).ok());
            let is_current = [&wins, &late[0], &loses, &early[0], &early[1], &late[1]].map(|id| current.contains(id));
            assert_eq!(is_current, [true, true, false, false, false, false], "round {round}");
        }
    }
}

fn a_dropped_project_returns_only_when_someone_shares_it(team: &mut Team) {
    let (writer, peer) = (sharing(team, "writer", "member"), sharing(team, "peer", "member"));
    let ours = writer.save(&["Prices are cents"]);
    sync(&[&writer]);
    let away = hold_sync(&writer);
    team.admin(&["drop", "acme", "shop", "--yes"]).ok();
    peer.remem(&["sync"]).fails(1, "the team no longer has shop");
    assert!(team.sql("SELECT body FROM changes").is_empty());
    peer.remem(&["share", "--yes"]).ok();
    drop(away);
    sync(&[&writer, &peer]);
    assert_eq!(peer.search("prices"), [ours]);
}

fn what_changed_while_unshared_arrives_later(team: &mut Team) {
    let (writer, agent) = (sharing(team, "writer", "admin"), team.agent("acme", "ci", "write"));
    let [unsent, later] = ["Tidied away unsent", "Tidied away later"].map(|text| agent.capture(text));
    let [own, retired] = ["Zanzibarite is mine", "Logs are kept a week"].map(|text| writer.save(&[text]));
    sync(&[&writer]);
    team.stop();
    writer.remem(&["forget", &unsent, "--yes"]).ok();
    assert_has(&writer.remem(&["unshare"]).ok(), &["lacks 1 change"]);
    assert_has(&writer.remem(&["forget", &own, &later, "--yes"]).ok(), &["the team keeps its copy"]);
    writer.remem(&["retire", &retired]).ok();
    team.resume();
    writer.remem(&["share", "--yes"]).ok();
    assert_eq!(ids(&agent.call("agent_timeline", json!({}))), [later]);
    assert!(writer.search("logs").is_empty() && !team.machine.holds("Zanzibarite"));
}

fn a_wrong_name_is_reported_and_can_be_mended(team: &mut Team) {
    let (writer, agent) = (team.laptop("writer", "member"), team.agent("acme", "ci", "read"));
    let [kept, gone] = ["Prices are cents", "Zanzibarite"].map(|text| writer.save(&[text]));
    writer.remem(&["share", "shpo", "--yes"]).ok();
    writer.remem(&["unshare"]).ok();
    writer.remem(&["share", "--yes"]).fails(1, "drop shpo");
    writer.remem(&["forget", &gone, "--yes"]).ok();
    eventually("the forget arrives", || !team.sql("SELECT body FROM changes").concat().contains("Zanzibarite"));

    writer.remem(&["edit", &kept, "Prices are integer cents"]).ok();
    eventually("the job's refusal shows", || writer.remem(&["status"]).ok().contains("was not taken"));
    writer.remem(&["sync"]).fails(1, "the team has it in shpo");
    assert_has(&writer.remem(&["status"]).ok(), &["was not taken", "1 change to send"]);

    team.admin(&["drop", "acme", "shpo"]).fails(2, "--yes");
    team.admin(&["drop", "acme", "shpo", "--yes"]).ok();
    assert_has(&agent.refusal("agent_search", json!({ "query": "prices", "project": "shpo" })), &["shop"]);
    eventually("no replica has it", || !team.machine.holds("Prices are"));
    assert_has(&writer.remem(&["sync"]).ok(), &["sent 1"]);
    assert_eq!(ids(&agent.search("integer")), [kept]);
}

fn forgetting_reaches_every_copy(team: &mut Team) {
    let (writer, peer) = (sharing(team, "writer", "member"), sharing(team, "peer", "admin"));
    let (gone, kept) = (writer.save(&["The customer is called Zanzibarite"]), writer.save(&["Releases are tagged"]));
    sync(&[&writer, &peer]);
    team.stop();
    peer.remem(&["edit", &gone, "The customer is Zanzibarite Ltd"]).ok();
    writer.remem(&["forget", &gone, "--yes"]).ok();
    // Demoted while offline, so only the server can refuse this.
    team.admin(&["role", "acme", "peer", "member"]).ok();
    peer.remem(&["forget", &kept, "--yes"]).ok();
    team.resume();
    writer.remem(&["sync"]).ok();
    peer.remem(&["sync"]);
    sync(&[&peer, &writer]);
    for machine in [&writer, &peer, &team.machine] {
        assert!(!machine.holds("Zanzibarite"));
    }
    assert_eq!([writer.search("releases"), peer.search("releases")], [[kept.clone()], [kept.clone()]]);
    peer.remem(&["forget", &kept, "--yes"]).fails(2, "only its author or an admin");
}

fn a_sign_in_renews_ends_and_binds_shares(team: &mut Team) {
    Sandbox::new().remem(&["sync"]).fails(3, "login URL");
    Sandbox::new().remem(&["login", "http://memory.example.test"]).fails(2, "https://");
    let writer = sharing(team, "writer", "member");
    team.sql("UPDATE tokens SET expires_at = 1 WHERE kind = 'access'");
    crate::support::at_once(4, |_| writer.remem(&["share", "--dry-run"]).ok());
    writer.remem(&["logout"]).ok();
    assert_eq!(team.sql("SELECT id FROM grants"), [""; 0]);
    assert!(!writer.holds("remem_"));
    let id = writer.save(&["Saved while signed out"]);
    writer.remem(&["sync"]).fails(3, &format!("login {}", team.url));

    team.admin(&["create", "other"]).ok();
    let log_in =
        |token: &str| writer.command(REMEM).args(["login", &format!("{}/mcp", team.url), "--with-token"]).feed(token);
    log_in("remem_wrong").fails(3, "does not accept");
    log_in(&format!("{}\r\n", team.agent("other", "ci", "write").token)).ok();
    assert_has(&writer.remem(&["sync"]).ok(), &["No project is shared"]);
    assert_has(&writer.remem(&["status"]).ok(), &["another team"]);

    team.log_in(&writer, "writer");
    writer.remem(&["sync"]).ok();
    assert_eq!(ids(&team.agent("acme", "ci", "read").search("signed out")), [id]);
    team.admin(&["remove", "acme", "writer"]).ok();
    writer.remem(&["sync"]).fails(3, "not signed in");
}

fn a_reader_follows_and_sends_nothing(team: &mut Team) {
    let (viewer, agent) = (team.laptop("viewer", "reader"), team.agent("acme", "ci", "write"));
    viewer.remem(&["share", "new", "--yes"]).fails(2, "Projects: shop");
    let (theirs, ours) = (agent.capture("Staging resets nightly"), viewer.save(&["My own staging note"]));
    assert_has(&viewer.remem(&["share", "--yes"]).ok(), &["sent 0, received 1; 1 kept here"]);
    assert_eq!((viewer.search("staging").len(), ids(&agent.search("staging"))), (2, vec![theirs]));
    viewer.remem(&["forget", &ours, "--yes"]).ok();
}
