//! Typing the manual's commands into a terminal, page by page, as a member of a running team.

use std::path::Path;

use clap::error::ErrorKind;

use super::{matches, pages, reference::programs};
use crate::support::{
    hosts::Hosts,
    plugin::Plugin,
    postgres::Postgres,
    team::{HTTP, SIGN_IN_LINK, Team, consent},
    terminal::Terminal,
    *,
};

/// These build or test remem. `scripts/test` runs the ones that users need.
const BUILDING: [&str; 4] = ["cargo ", "scripts/test", "scripts/fuzz", "node benches"];

/// What the examples take for granted.
fn furnish(sandbox: &Sandbox, checkout: &Path) {
    write(checkout.join("src/total.py"), "def total(): pass\n");
    write(checkout.join("src/auth.py"), crate::code::AUTH);
    write(checkout.join("docs/adr/1.md"), "# Drop Redis\n\nStatus: accepted\n");
    let theirs = rusqlite::Connection::open(sandbox.folder(".claude-mem").join("claude-mem.db")).unwrap();
    theirs.execute_batch("CREATE TABLE observations (id)").unwrap();
    sandbox.log("past").user("Why did we drop Redis?").reply("For its cost.");
    sandbox.commit(checkout, "Add the examples' files");
    sandbox.git(checkout, &["branch", "release"]);
}

/// Says yes, and signs in when asked to. A server is left running.
fn attend(mut terminal: Terminal) -> Option<Terminal> {
    while let Some(cue) = terminal.wait_for(&format!(r"\[y/N\]|Ctrl-C to stop|{SIGN_IN_LINK}")) {
        match cue.as_str() {
            "Ctrl-C to stop" => return Some(terminal),
            "[y/N]" => terminal = terminal.answer("", "y"),
            link => drop(HTTP.get(consent(link, "writer", &[])).send()),
        }
    }
    terminal.ends_with(0);
    None
}

fn follow(page: &Path, blocks: &[String]) {
    let (sandbox, team) = (Sandbox::new(), Team::start(None));
    let (hosts, plugin) = (Hosts::new(&sandbox), Plugin::new(&sandbox).with_build().committed());
    team.invite("acme", "writer", "member");
    furnish(&sandbox, &plugin.root);
    let postgres = blocks.concat().contains("postgres://").then(Postgres::start);
    let (mut id, mut variables) =
        (String::new(), format!("PATH='{}':$PATH", Path::new(REMEM).parent().unwrap().display()));
    for block in blocks {
        let mut servers = Vec::new();
        for line in block.lines().filter(|line| !BUILDING.iter().any(|part| line.contains(part))) {
            let line = line
                .replace("scripts/setup", "scripts/setup --no-build")
                .replace("remem app", "remem app --port 0 --no-open")
                .replace("remem serve", "remem serve --listen 127.0.0.1:0")
                .replace("https://memory.example.com", &team.url)
                .replace("postgres://remem@db.example.com/remem", postgres.as_ref().map_or("", |cluster| &cluster.url))
                .replace(" ID", &id);
            println!("{}: {line}", page.display());
            if line.starts_with("export ") {
                variables += &format!("\n{line}");
                continue;
            }
            let mut shell = hosts.command("sh");
            shell.args(["-c", &format!("{variables}\nexec {line}")]).env("BROWSER", "true").current_dir(&plugin.root);
            servers.extend(attend(Terminal::run(&mut shell)));
            id = sandbox.export().first().map_or(id, |record| format!(" {}", record["id"]));
        }
    }
}

#[test]
fn every_block_of_commands_runs() {
    let mut followed = 0;
    for page in pages() {
        let blocks = matches(r"(?s)```sh\n(.*?)```", &read(&page));
        if blocks.concat().lines().any(|line| !BUILDING.iter().any(|part| line.contains(part))) {
            follow(&page, &blocks);
            followed += 1;
        }
    }
    assert!(followed >= 10);
}

#[test]
fn every_command_that_is_quoted_exists_with_its_options() {
    let skills = files_under(&Path::new(SOURCE).join("skills"));
    for page in pages().into_iter().chain(skills) {
        for quoted in matches(r"`(remem(?:-runtime)? [^`]+)`", &read(&page)) {
            let words: Vec<&str> = quoted.split_whitespace().collect();
            let program = programs().into_iter().find(|program| program.get_name() == words[0]).unwrap();
            let problem = program.try_get_matches_from(&words).err().map(|error| error.kind());
            let is_unknown = matches!(problem, Some(ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument));
            assert!(!is_unknown, "{quoted} in {}", page.display());
        }
    }
}
