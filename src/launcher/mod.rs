//! `remem-runtime`: finds or fetches the runtime that the plugin asks for, and becomes it.
//!
//! [`resolve`] picks among the candidates, [`shelf`] keeps runtimes by version, and [`release`] downloads one.
//! A warm start reads two small files and execs: it runs no probe and makes no request.

mod commands;
mod exec;
mod plugin;
mod probe;
mod release;
mod resolve;
mod shelf;
pub mod skills;
mod state;
mod unpack;

use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::{plugin::Plugin, state::State};
pub use self::{
    release::{Asset, Manifest, Release, State as ReleaseState, platform},
    shelf::offer_to_hooks,
};
use crate::system::{error::report, home::Home, host::Host};

/// Finds, installs and starts the remem runtime.
#[derive(Parser)]
#[command(name = "remem-runtime", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The plugin's folder [default: $PLUGIN_ROOT, $CLAUDE_PLUGIN_ROOT, or the checkout that holds this launcher]
    #[arg(long, global = true, value_name = "DIR")]
    plugin_root: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Show each candidate and why it is used or not; changes nothing
    Status {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Install the runtime from the checkout's build or from a release
    Install {
        /// Copy the `remem` that is on PATH
        #[arg(long)]
        adopt_path: bool,
        /// Install again even if a matching runtime is there
        #[arg(long)]
        force: bool,
    },
    /// Print the path of the runtime
    Path,
    /// Become the runtime, with these arguments
    Exec {
        /// As for `remem`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Install the version that the plugin asks for, end a rollback, and replace this launcher
    Update,
    /// Go back to the previous runtime until the next update
    Rollback,
    /// Manage the skills of a host that does not use the plugin
    #[command(subcommand)]
    Skills(Skills),
    /// The download that a starting server leaves running
    #[command(hide = true)]
    Fetch,
}

#[derive(Subcommand)]
enum Skills {
    /// Copy the skills, keeping any that you edited
    Install {
        /// Which host
        #[arg(long)]
        target: Host,
        /// Into this project, in place of your home folder
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
}

struct Launcher {
    home: Home,
    plugin: Plugin,
    state: State,
}

impl Launcher {
    fn new(plugin_root: Option<PathBuf>) -> Result<Self> {
        let home = Home::locate()?;
        Ok(Self { plugin: Plugin::locate(plugin_root, &home)?, state: State::load(&home), home })
    }
}

pub fn main() -> ExitCode {
    run(Cli::parse())
        .map_or_else(|error| report("remem-runtime", &error, &format!("{error:#}")), |()| ExitCode::SUCCESS)
}

fn run(Cli { command, plugin_root }: Cli) -> Result<()> {
    let launcher = || Launcher::new(plugin_root);
    let said = match command {
        Command::Exec { arguments } => return Err(exec::become_runtime(launcher(), &arguments)),
        Command::Status { json } => return launcher()?.status(json),
        Command::Fetch => return launcher()?.fetch_unless_just_failed().map(drop),
        Command::Install { adopt_path, force } => launcher()?.install(adopt_path, force)?,
        Command::Path => launcher()?.ensure(None)?.display().to_string(),
        Command::Update => launcher()?.update()?,
        Command::Rollback => launcher()?.rollback()?,
        Command::Skills(Skills::Install { target, project }) => skills::install(target, project.as_deref())?,
    };
    Ok(writeln!(std::io::stdout(), "{said}")?)
}
