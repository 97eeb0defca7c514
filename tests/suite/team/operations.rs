//! Replicas, crashes, moving, restoring and watching.

use std::{
    fs,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::laptops::sharing;
use crate::support::{
    Run, Sandbox, assert_has, at_once, eventually, files_under, free_port, ids,
    postgres::Postgres,
    team::{HTTP, Remote, Team, on_both},
    write,
};

on_both!(
    a_server_can_be_watched_without_showing_content,
    a_server_that_has_ended_leaves_no_replica,
    a_damaged_replica_is_rebuilt,
    no_receipt_is_lost_or_doubled_by_crashes
);

fn a_server_can_be_watched_without_showing_content(team: &mut Team) {
    let agent = team.agent("acme", "ci", "write");
    agent.capture("Zanzibarite");
    agent.refusal("agent_search", json!({ "query": "Zanzibarite", "project": "Zanzibarite" }));
    let get = |path: &str| HTTP.get(format!("{}{path}", team.url)).send().unwrap().text().unwrap();
    get("/Zanzibarite?token=Zanzibarite");
    assert_eq!(get("/health"), "ok\n");
    assert_has(
        &get("/metrics"),
        &[r#"remem_request_duration_seconds_count{route="/mcp",tool="agent_capture",status="200"} 1"#],
    );
    assert!(!(get("/metrics") + &team.log()).contains("Zanzibarite") && !team.log().contains(&agent.token));
    team.stop();
    let lines: Vec<Value> = team.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["member"] == "ci" && line["tool"] == "agent_capture"));
    assert_eq!(lines.last().unwrap()["drained"], true);
}

fn a_server_that_has_ended_leaves_no_replica(team: &mut Team) {
    let left = team.machine.data().join("server/replicas/2/workspace/memory.db");
    write(&left, "What was forgotten since");
    eventually("it is deleted", || !left.exists());
}

fn a_damaged_replica_is_rebuilt(team: &mut Team) {
    let agent = team.agent("acme", "ci", "write");
    let id = agent.capture("Survives");
    team.stop();
    files_under(&team.machine.data().join("server/replicas"))
        .iter()
        .for_each(|file| write(file, "not a database, whatever it was"));
    team.resume();
    assert_eq!(ids(&agent.search("survives")), [id]);
}

/// With PostgreSQL there are two replicas, and it crashes too. Callers repeat a call that fails, as agents do.
fn no_receipt_is_lost_or_doubled_by_crashes(team: &mut Team) {
    let first = team.agent("acme", "ci", "write");
    let second = Remote {
        url: if team.postgres.is_some() { format!("http://127.0.0.1:{}", free_port()) } else { team.url.clone() },
        ..first.clone()
    };
    let _second = team.postgres.is_some().then(|| team.replica(&second.url));
    let (replicas, is_over, saved) = ([&first, &second], AtomicBool::new(false), AtomicUsize::new(0));
    let insist = |first: usize, tool: &str, arguments: Value| {
        let attempt = |at: usize| {
            replicas[at % 2]
                .attempt(tool, arguments.clone())
                .inspect_err(|error| assert!(!error.contains("no record"), "{error}"))
        };
        (first..first + 6000)
            .find_map(|at| attempt(at).inspect_err(|_| thread::sleep(Duration::from_millis(10))).ok())
            .unwrap()
    };
    let work = |client: usize| {
        let save = |number: usize| {
            let id =
                ids(&insist(number, "agent_capture", json!({ "text": format!("Fact {number} of client {client}") })))
                    .remove(0);
            insist(number + 1, "agent_read", json!({ "ids": [id] }));
            saved.fetch_add(1, SeqCst);
            id
        };
        (0..).take_while(|_| !is_over.load(SeqCst)).map(save).collect::<Vec<_>>()
    };
    let mut receipts = thread::scope(|scope| {
        let load = scope.spawn(|| at_once(6, work).concat());
        let progress = || {
            let goal = saved.load(SeqCst) + 40;
            eventually("more is saved", || saved.load(SeqCst) > goal || load.is_finished());
        };
        for _ in 0..2 {
            progress();
            team.server = None;
            team.resume();
            progress();
            if let Some(postgres) = &team.postgres {
                assert!(postgres.control("stop"));
                assert_eq!(HTTP.get(format!("{}/health", team.url)).send().unwrap().status(), 503);
                assert!(postgres.control("start"));
            }
        }
        progress();
        is_over.store(true, SeqCst);
        load.join().unwrap()
    });
    let mut synced: Vec<String> = sharing(team, "peer", "reader")
        .export()
        .iter()
        .map(|memory| memory["id"].as_str().unwrap().to_owned())
        .collect();
    receipts.sort();
    synced.sort();
    assert_eq!(synced, receipts);
    for (replica, batch) in receipts.chunks(100).flat_map(|batch| replicas.map(|replica| (replica, batch))) {
        assert_eq!(ids(&replica.call("agent_read", json!({ "ids": batch }))), batch);
    }
}

#[test]
fn a_team_moves_from_sqlite_to_postgres_with_its_sign_ins() {
    let mut team = Team::start(None);
    let (laptop, agent, postgres) =
        (sharing(&team, "writer", "member"), team.agent("acme", "ci", "write"), Postgres::start());
    laptop.import((0..600).map(|number| json!({ "text": format!("Fact {number}") }))).ok();
    write(laptop.shop.join("cart.py"), "def total():\n    pass\n");
    laptop.commit(&laptop.shop, "Cart");
    laptop.remem(&["share", "--code", "--yes"]).ok();
    laptop.remem(&["index"]).ok();
    let migrate = ["migrate", "--database-url", &postgres.url];
    team.admin(&migrate).fails(2, "stop it first");
    team.stop();
    assert_has(&team.admin(&migrate).ok(), &["Moved"]);
    team.command().arg("serve").run().fails(2, "moved to PostgreSQL");

    fs::remove_dir_all(team.machine.data().join("server")).unwrap();
    team.postgres = Some(postgres);
    team.resume();
    assert_has(&agent.search("fact 599"), &["Fact 599"]);
    assert_has(&agent.call("code_locate", json!({ "query": "total" })), &["cart.py:1-2"]);
    let id = agent.capture("After the move");
    laptop.remem(&["sync"]).ok();
    assert_eq!((laptop.search("move"), laptop.export().len()), (vec![id], 601));
    team.log_in(&laptop, "writer");
}

#[test]
fn after_a_restore_laptops_bring_back_what_was_lost() {
    let mut team = Team::start(None);
    let (laptop, agent, backup) =
        (sharing(&team, "writer", "member"), team.agent("acme", "ci", "write"), team.machine.home.join("backup.db"));
    let peer = sharing(&team, "peer", "member");
    let [retired, forgotten] = ["Withdrawn", "Withdrawn for good"].map(|text| laptop.save(&[text]));
    laptop.remem(&["sync"]).ok();
    team.admin(&["backup", backup.to_str().unwrap()]).ok();
    let lost = laptop.save(&["Saved after the backup"]);
    laptop.remem(&["retire", &retired]).ok();
    laptop.remem(&["forget", &forgotten, "--yes"]).ok();
    laptop.remem(&["sync"]).ok();
    peer.remem(&["sync"]).ok();
    team.stop();
    ["db-wal", "db-shm"]
        .iter()
        .for_each(|log| drop(fs::remove_file(team.machine.data().join("server/ledger").with_extension(log))));
    fs::rename(backup, team.machine.data().join("server/ledger.db")).unwrap();
    team.resume();
    assert_has(&agent.search("backup"), &["No results"]);
    let new = agent.capture("Saved after the restore");
    laptop.remem(&["sync"]).ok();
    assert_eq!(laptop.search("restore"), [new]);
    peer.remem(&["sync", "--full"]).ok();
    laptop.remem(&["sync", "--full"]).ok();
    assert_has(&agent.search("backup"), &[&lost, "by writer"]);
    assert!(ids(&agent.search("withdrawn")).is_empty() && peer.search("withdrawn").is_empty());
}

#[test]
fn a_server_finds_by_meaning_once_it_has_the_model() {
    let mut team = Team::start(None);
    team.stop();
    team.machine.use_models();
    team.resume();
    let agent = team.agent("acme", "ci", "write");
    let id = agent.capture("Customers are billed on the first of each month");
    eventually("it has its vector", || ids(&agent.search("when do invoices go out")) == [id.clone()]);
}

#[test]
fn unsafe_or_broken_settings_are_refused_without_showing_the_password() {
    let machine = Sandbox::new();
    machine
        .remem(&["serve", "--listen", "127.0.0.1:0", "--public-url", "http://memory.example.test"])
        .fails(2, "https://");
    machine.remem(&["serve", "--listen", "nonsense"]).fails(1, "HOST:PORT");
    machine.remem(&["team", "invite", "acme", "lead"]).fails(2, "no workspace");
    machine.remem(&["serve", "--database-url", "postgres:///x?sslrootcert=ca.pem"]).fails(2, "SSL_CERT_FILE");
    machine.remem(&["team", "create", "../x"]).fails(2, "cannot name");
    for (url, code) in
        [("mysql://u:hunter2@db/x".to_owned(), 2), (format!("postgres://u:hunter2@127.0.0.1:{}/x", free_port()), 1)]
    {
        assert!(!machine.remem(&["serve", "--database-url", &url]).fails(code, "database URL").err.contains("hunter2"));
    }
}
