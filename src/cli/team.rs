//! Running and administering a team server.

use std::path::PathBuf;

use anyhow::Result;

use super::{Context, output::print};
use crate::{
    ledger::{Ledger, admin::Task},
    refuse, serve,
    system::{files::Lock, variable},
    text::count,
};

#[derive(clap::Args)]
struct Database {
    /// Keep everything in this PostgreSQL database [default: REMEM_DATABASE_URL, or else SQLite in remem's home]
    #[arg(long, global = true, value_name = "URL", display_order = 99)]
    database_url: Option<String>,
}

impl Database {
    fn url(&self) -> Option<String> {
        self.database_url
            .clone()
            .or_else(|| variable("REMEM_DATABASE_URL").map(|url| url.to_string_lossy().into_owned()))
    }
}

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:5578")]
    listen: String,
    /// The https:// address at which members reach it, through your proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    #[command(flatten)]
    database: Database,
}

/// Held by whoever serves or moves the SQLite ledger.
fn take_ledger(context: &Context) -> Result<Lock> {
    match Lock::attempt(&context.home.lock("ledger"))? {
        Some(lock) => Ok(lock),
        None => refuse!(
            "a server is running on {}; stop it first. Several servers need PostgreSQL",
            context.home.ledger().display()
        ),
    }
}

impl Serve {
    pub fn run(self, context: &Context) -> Result<()> {
        let url = self.database.url();
        let _alone = url.is_none().then(|| take_ledger(context)).transpose()?;
        serve::serve(
            &context.home,
            Ledger::open(&context.home, url.as_deref())?,
            &self.listen,
            self.public_url.as_deref(),
            |url, address| {
                print(format!(
                    "Serving {url}/mcp on {address}\n`remem team` creates workspaces and invites members. Press Ctrl-C to stop.\n"
                ))
            },
        )
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    database: Database,
}

#[derive(clap::Subcommand)]
enum Action {
    #[command(flatten)]
    Task(Task),
    /// Copy the SQLite ledger to a new file, safely while it is served
    Backup {
        /// The file to write
        file: PathBuf,
    },
    /// Move the SQLite ledger into the empty PostgreSQL database at --database-url
    Migrate,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { home, out, .. }, url) = (context, self.database.url());
        let is_start = matches!(self.action, Action::Task(Task::Create { .. }));
        if !home.ledger().exists() && ((url.is_none() && !is_start) || matches!(self.action, Action::Migrate)) {
            refuse!(
                "there is no team server's data at {}; run this where the server runs, or start with `remem team create NAME`",
                home.ledger().display()
            );
        }
        let ledger = Ledger::open(home, url.as_deref())?;
        match self.action {
            Action::Task(task) => {
                out.show(&ledger.write(|db| task.run(db))?)?;
                if matches!(task, Task::Unpublish { .. } | Task::Drop { .. }) { ledger.scrub() } else { Ok(()) }
            }
            Action::Backup { file } => {
                ledger.back_up_to(&file).and_then(|()| out.show_as(&file, format!("Saved {}.\n", file.display())))
            }
            Action::Migrate if url.is_none() => refuse!("say where to, with --database-url"),
            Action::Migrate => {
                let _alone = take_ledger(context)?;
                let rows = Ledger::open(home, None)?.move_to(&ledger)?;
                let next = format!(
                    "Start the server with --database-url; sign-ins stay valid. Then delete {}.",
                    home.ledger().display()
                );
                out.show_as(&rows, format!("Moved {}. {next}\n", count(rows, "row")))
            }
        }
    }
}
