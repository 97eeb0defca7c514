//! The `remem` command.

mod app;
mod code;
mod data;
mod hosts;
mod memory;
mod output;
mod project;
mod review;
mod sharing;
mod team;

use std::{cell::OnceCell, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::output::Output;
use crate::{
    hooks, mcp,
    ops::{Caller, Remem},
    store,
    system::{error::report, home::Home},
};

/// Memory for coding agents.
#[derive(Parser)]
#[command(name = "remem", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A name from `remem project list`, or a directory [default: the current directory]
    #[arg(long, global = true, value_name = "PROJECT", display_order = 100)]
    project: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 101)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Memory(memory::Command),
    /// List stale, duplicate and never-used memories
    Review(review::Command),
    /// List, merge or exclude projects
    #[command(subcommand)]
    Project(project::Command),
    #[command(flatten)]
    Data(data::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Code(code::Command),
    #[command(flatten)]
    Sharing(sharing::Command),
    /// Run a team server
    Serve(team::Serve),
    /// Administer a team server, on a machine that can reach its data
    Team(team::Command),
    /// What the hosts' hooks call; it always exits 0
    On {
        event: crate::hosts::hooks::Event,
        /// The host that calls
        #[arg(long)]
        host: crate::system::host::Host,
    },
    /// The capture that a hook leaves running
    #[command(hide = true)]
    CatchUp,
    /// The rest of a forget that was cut off
    #[command(hide = true)]
    Scrub,
    /// Open the local app: see, search and correct what the agents remember
    App(app::Command),
    /// Serve MCP on standard input and output
    Mcp,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

/// What every command works with.
struct Context {
    home: Home,
    caller: Caller,
    out: Output,
    remem: OnceCell<Remem>,
}

impl Context {
    fn open(&self) -> Result<&Remem> {
        if let Some(remem) = self.remem.get() {
            return Ok(remem);
        }
        let opened = Remem::open(&self.home)?;
        Ok(self.remem.get_or_init(|| opened))
    }
}

/// Whatever a command changed in a shared project is sent once it is done.
impl Drop for Context {
    fn drop(&mut self) {
        self.remem.get().iter().for_each(|remem| remem.nudge());
    }
}

pub fn main() -> ExitCode {
    // Hosts wait for these two, so they are told apart before the parser is built.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let cli = match arguments.split_first() {
        Some((command, rest)) if command == "on" && !rest.iter().any(|word| word == "--help") => {
            hooks::main(rest);
            return ExitCode::SUCCESS;
        }
        Some((command, [])) if command == "mcp" => Cli { command: Command::Mcp, project: None, json: false },
        _ => Cli::parse(),
    };
    run(cli).map_or_else(
        |error| {
            report(
                "remem",
                &error,
                &Home::locate().map_or_else(|_| format!("{error:#}"), |home| store::explain(&error, &home)),
            )
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(cli: Cli) -> Result<()> {
    let context = || {
        let caller = Caller {
            directory: std::env::current_dir().ok(),
            project: cli.project,
            host: "cli".to_owned(),
            member: None,
        };
        anyhow::Ok(Context { home: Home::locate()?, caller, out: Output { json: cli.json }, remem: OnceCell::new() })
    };
    match cli.command {
        Command::Memory(command) => command.run(&context()?),
        Command::Review(command) => command.run(&context()?),
        Command::Project(command) => command.run(&context()?),
        Command::Data(command) => command.run(&context()?),
        Command::App(command) => command.run(&context()?),
        Command::Code(command) => command.run(&context()?),
        Command::Hosts(command) => command.run(&context()?),
        Command::Sharing(command) => command.run(&context()?),
        Command::Serve(command) => command.run(&context()?),
        Command::Team(command) => command.run(&context()?),
        Command::On { .. } => crate::refuse!("`on` must be the first argument"),
        Command::CatchUp => hooks::catch_up(context()?.open()?),
        // Its own store, since the context's would start the next job on closing.
        Command::Scrub => Remem::open(&Home::locate()?)?.store.scrub(),
        Command::Mcp => mcp::serve(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "remem", &mut script);
            output::print(String::from_utf8(script)?)
        }
    }
}
