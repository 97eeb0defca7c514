//! The `remem` command.

mod app;
mod code;
mod data;
mod hosts;
mod memory;
mod output;
mod project;
mod review;

use std::process::ExitCode;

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
}

impl Context {
    fn open(&self) -> Result<Remem> {
        Remem::open(&self.home)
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
        let caller = Caller { directory: std::env::current_dir().ok(), project: cli.project, host: "cli".to_owned() };
        anyhow::Ok(Context { home: Home::locate()?, caller, out: Output { json: cli.json } })
    };
    match cli.command {
        Command::Memory(command) => command.run(&context()?),
        Command::Review(command) => command.run(&context()?),
        Command::Project(command) => command.run(&context()?),
        Command::Data(command) => command.run(&context()?),
        Command::App(command) => command.run(&context()?),
        Command::Code(command) => command.run(&context()?),
        Command::Hosts(command) => command.run(&context()?),
        Command::On { .. } => crate::refuse!("`on` must be the first argument"),
        Command::CatchUp => hooks::catch_up(&context()?.open()?),
        Command::Mcp => mcp::serve(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "remem", &mut script);
            output::print(String::from_utf8(script)?)
        }
    }
}
