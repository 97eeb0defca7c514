//! Everything at once, under kills, a full disk and a jumping clock. The seed fixes the choices, though not their timing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{
    team::{Remote, Team},
    *,
};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

struct Dice(u64);

impl Dice {
    fn new(player: usize) -> Self {
        Self(setting("REMEM_SOAK_SEED", 1) << 8 | player as u64)
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        self.0 as usize % sides
    }
}

/// The folder that steers `tools/faults.rs`. Its name in a process's environment also marks that process as this test's.
struct Faults(PathBuf);

impl Faults {
    fn afflict(&self, machine: &mut Sandbox) {
        let library = Path::new(REMEM).with_file_name("examples/libfaults.so");
        assert!(library.exists(), "{} is not built; run plain `cargo test`", library.display());
        machine.variables.extend([("LD_PRELOAD", library), ("REMEM_FAULTS", self.0.clone())]);
    }

    fn set(&self, is_full: bool, clock_error: i64) {
        let _ = if is_full { fs::write(self.0.join("full"), "") } else { fs::remove_file(self.0.join("full")) };
        std::os::unix::fs::symlink(clock_error.to_string(), self.0.join("next")).unwrap();
        fs::rename(self.0.join("next"), self.0.join("clock")).unwrap();
    }

    fn processes(&self) -> Vec<Pid> {
        let mark = format!("REMEM_FAULTS={}\0", self.0.display());
        let is_ours = |process: &PathBuf| {
            memchr::memmem::find(&fs::read(process.join("environ")).unwrap_or_default(), mark.as_bytes()).is_some()
        };
        let ours = remem::system::files::entries(Path::new("/proc")).filter(is_ours);
        ours.filter_map(|process| Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?)).collect()
    }
}

/// What remem has confirmed, and what became of the calls.
#[derive(Default)]
struct Promises {
    /// Texts by id. One leaves when a forget is tried, which may work without saying so.
    saved: Mutex<BTreeMap<String, String>>,
    forgotten: Mutex<Vec<String>>,
    killed: AtomicUsize,
    out_of_room: AtomicUsize,
}

impl Promises {
    fn note(&self, receipt: &str, text: &str) {
        self.saved.lock().unwrap().extend(ids(receipt).pop().map(|id| (id, text.to_owned())));
    }

    /// Returns the output of a command that succeeded. Others may fail or be killed, but never by a bug of their own.
    fn judge(&self, ran: Ran) -> String {
        let said = format!("{}{}", ran.out, ran.err);
        let is_broken = ["panicked", "hit a bug", "damaged"].iter().any(|word| said.contains(word));
        assert!(!is_broken && [None, Some(0), Some(1), Some(3)].contains(&ran.code), "{ran:?}");
        self.killed.fetch_add(usize::from(ran.code.is_none()), SeqCst);
        self.out_of_room.fetch_add(usize::from(said.contains("disk is")), SeqCst);
        if ran.code == Some(0) { ran.out } else { String::new() }
    }

    fn save(&self, laptop: &Sandbox, text: &str) {
        self.note(&self.judge(laptop.remem(&["save", text])), text);
    }

    fn call_tools(&self, laptop: &Sandbox, text: &str) {
        let message =
            |method: &str, params: Value| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let call =
            |name: &str, arguments: Value| message("tools/call", json!({ "name": name, "arguments": arguments }));
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let session = [
            message("initialize", hello),
            call("agent_capture", json!({ "text": text })),
            call("agent_search", json!({ "query": text })),
            call("code_locate", json!({ "query": "newest step" })),
        ];
        let ran = laptop.command(REMEM).arg("mcp").feed(session.map(|message| format!("{message}\n")).concat());
        let reply: Value = serde_json::from_str(ran.out.lines().nth(1).unwrap_or("")).unwrap_or_default();
        self.note(reply["result"]["content"][0]["text"].as_str().unwrap_or(""), text);
        self.judge(ran);
    }

    fn run_hook(&self, laptop: &Sandbox, event: &str, payload: &Value) {
        let ran = laptop.command(REMEM).args(["on", event, "--host", "claude"]).feed(payload.to_string());
        assert!(matches!(ran.code, None | Some(0)) && ran.err.is_empty(), "{ran:?}");
        let output = self.judge(ran);
        assert!(output.is_empty() || (event != "stop" && serde_json::from_str::<Value>(&output).is_ok()), "{output}");
    }

    fn forget_one(&self, laptop: &Sandbox, author: &str) {
        let own = self.saved.lock().unwrap().extract_if(.., |_, text| text.starts_with(author)).next();
        if let Some((id, text)) = own
            && self.judge(laptop.remem(&["forget", &id, "--yes"])).starts_with("Forgot")
        {
            self.forgotten.lock().unwrap().push(text);
        }
    }
}

/// Kills a process or changes the weather every few milliseconds, and restarts the team server when that was the victim.
fn wreak_havoc(team: &mut Team, faults: &Faults, is_over: &AtomicBool) {
    let (mut dice, mut clock_error) = (Dice::new(0), 0);
    while !is_over.load(SeqCst) {
        if dice.roll(20) == 0 {
            clock_error = [0, 0, 3, -3, 7200, -7200, 40 * 86_400, -400 * 86_400][dice.roll(8)];
        }
        faults.set(dice.roll(10) == 0, clock_error);
        let processes = faults.processes();
        if let Some(&victim) = processes.get(dice.roll(16)) {
            let _ = kill_process(victim, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(10 + dice.roll(40) as u64));
        if team.server.as_mut().unwrap().0.try_wait().unwrap().is_some() {
            let mut serve = team.command();
            serve.args(["serve", "--listen", team.url.trim_start_matches("http://")]);
            team.server = Some(Running(serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()));
        }
    }
    faults.set(false, 0);
}

const PLAYERS: [&str; 6] = ["tools", "hooks", "commands", "code", "peer", "remote"];

fn play(player: usize, promises: &Promises, [laptop, peer]: [&Sandbox; 2], remote: &Remote) {
    let (mut dice, name) = (Dice::new(1 + player), PLAYERS[player]);
    let logs: Vec<_> = (0..3).filter(|_| name == "hooks").map(|number| laptop.log(&format!("s{number}"))).collect();
    for step in 0..setting("REMEM_SOAK_STEPS", 120) {
        let text = format!("{name} wrote step {step} of the soak");
        let command = |machine: &Sandbox, arguments: &[&str]| drop(promises.judge(machine.remem(arguments)));
        match (name, dice.roll(10)) {
            ("tools", _) => promises.call_tools(laptop, &text),
            ("hooks", roll) => {
                let log = logs[roll % 3].user(&text).reply(&format!("Done with step {step}"));
                let payload = json!({ "session_id": roll.to_string(), "transcript_path": log.path, "prompt": text });
                promises.run_hook(laptop, ["session-start", "prompt"][roll % 2], &payload);
                promises.run_hook(laptop, "stop", &payload);
            }
            ("commands", 0) => promises.forget_one(laptop, name),
            ("commands", 1..4) => command(laptop, &["backfill"]),
            ("commands", _) => promises.save(laptop, &text),
            ("code", roll) => {
                write(laptop.shop.join(format!("file{roll}.py")), format!("def newest_step_{step}(): pass\n"));
                (roll < 3).then(|| laptop.commit(&laptop.shop, &text));
                command(laptop, &["index"]);
            }
            ("peer", 0) => promises.forget_one(peer, name),
            ("peer", 1..4) => command(peer, &["sync"]),
            ("peer", _) => promises.save(peer, &text),
            _ => promises.note(&remote.attempt("agent_capture", json!({ "text": text })).unwrap_or_default(), &text),
        }
        thread::sleep(Duration::from_millis(dice.roll(if name == "remote" { 200 } else { 60 }) as u64));
    }
}

fn memories(laptop: &Sandbox) -> BTreeMap<String, String> {
    let field = |record: &Value, name: &str| record[name].as_str().unwrap().to_owned();
    let memories = laptop.export().into_iter().filter(|record| record["kind"] == "note");
    memories.map(|record| (field(&record, "id"), field(&record, "text"))).collect()
}

#[test]
fn no_receipt_is_lost_nothing_is_doubled_and_nothing_stays_running() {
    let mut team = Team::start(None);
    let (mut laptop, mut peer) = (team.laptop("writer", "member"), team.laptop("peer", "member"));
    let (remote, faults) = (team.agent("acme", "ci", "write"), Faults(team.machine.folder("faults")));
    laptop.remem(&["share", "--code", "--yes"]).ok();
    peer.remem(&["share", "--yes"]).ok();
    [&mut team.machine, &mut laptop, &mut peer].into_iter().for_each(|machine| faults.afflict(machine));
    team.stop();
    team.resume();

    let (promises, is_over) = (Promises::default(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| wreak_havoc(&mut team, &faults, &is_over));
        let players =
            scope.spawn(|| at_once(PLAYERS.len(), |player| play(player, &promises, [&laptop, &peer], &remote)));
        let outcome = players.join();
        is_over.store(true, SeqCst);
        outcome.unwrap();
    });
    team.server = None;
    eventually("every job has ended", || faults.processes().is_empty());

    team.resume();
    // A kill between a refresh and the saving of its new token ends that sign-in.
    [(&laptop, "writer"), (&peer, "peer")].iter().for_each(|(machine, name)| team.log_in(machine, name));
    [&laptop, &peer, &laptop].iter().for_each(|machine| drop(machine.remem(&["sync"]).ok()));
    let (saved, forgotten) = (promises.saved.into_inner().unwrap(), promises.forgotten.into_inner().unwrap());
    let counts = [saved.len(), forgotten.len(), promises.killed.into_inner(), promises.out_of_room.into_inner()];
    println!("saved, forgotten, killed and out of room: {counts:?}");
    assert!(!counts.contains(&0), "the soak was too gentle to show anything");

    let stored = memories(&laptop);
    assert_eq!(stored, memories(&peer));
    saved.iter().for_each(|(id, text)| assert_eq!(stored.get(id), Some(text)));
    assert_eq!(stored.values().collect::<BTreeSet<_>>().len(), stored.len());
    let remote = team.agent("acme", "ci", "read");
    for (id, text) in saved.iter().step_by(10) {
        assert_has(&remote.search(text), &[id]);
        assert!(laptop.search(text).contains(id), "{text}");
    }
    for machine in [&laptop, &peer, &team.machine] {
        eventually("what was forgotten is erased", || !forgotten.iter().any(|text| machine.holds(text)));
    }

    laptop.remem(&["backfill"]).ok();
    let messages = laptop.messages();
    let turns = setting("REMEM_SOAK_STEPS", 120) as usize;
    assert_eq!((messages.len(), messages.iter().collect::<BTreeSet<_>>().len()), (2 * turns, 2 * turns));

    write(laptop.shop.join("last.py"), "def after_the_storm(): pass\n");
    laptop.commit(&laptop.shop, "Add the last file");
    assert_has(&laptop.remem(&["index"]).ok(), &["Indexed"]);
    assert_has(&laptop.remem(&["locate", "after_the_storm"]).ok(), &["last.py:1-1"]);
    assert_has(&remote.call("code_locate", json!({ "query": "after_the_storm" })), &["last.py:1-1"]);

    team.stop();
    eventually("every job has ended", || faults.processes().is_empty());
    let files = [&laptop, &peer, &team.machine].into_iter().flat_map(|machine| files_under(&machine.data()));
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "db"))
        .for_each(|file| assert_sound(&file));
}
