//! A member's commands: signing in, choosing what is shared, and syncing.

use std::io::{self, Read};

use anyhow::{Result, bail};

use super::{
    Context,
    output::{self, print},
};
use crate::{
    refuse,
    sync::{
        self,
        memories::{self, Manner},
    },
    system::{
        files::Lock,
        process::{has_screen, open_in_browser},
    },
    text::count,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Sign in to a team server; nothing is uploaded until you share a project
    Login {
        /// The server's address
        url: String,
        /// Only print the link
        #[arg(long)]
        no_open: bool,
        /// Read a token from `remem team token` on standard input, in place of a browser
        #[arg(long)]
        with_token: bool,
    },
    /// Sign out; what is on this machine stays
    Logout,
    /// Sync this project's memories with your team, after showing what would be uploaded
    Share {
        /// The project's name on the server [default: its name here]
        name: Option<String>,
        /// Also have `remem index` publish commits
        #[arg(long)]
        code: bool,
        /// List all that would be uploaded, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Stop syncing this project; both sides keep what they have
    Unshare {
        /// Only stop publishing commits
        #[arg(long)]
        code: bool,
    },
    /// Sync the shared projects now; it also happens by itself
    Sync {
        /// Send and receive everything again, as after the server was restored from a backup
        #[arg(long)]
        full: bool,
    },
    /// The sync that a hook, a tool or a command leaves running
    #[command(hide = true)]
    SyncQuietly,
    /// The sign-in that a hook leaves open
    #[command(hide = true)]
    SignInAsOffered,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let Context { home, caller, out, .. } = context;
        match self {
            Self::Login { url, no_open, with_token } => {
                let login = if with_token {
                    sync::sign_in_with_token(
                        home,
                        &url,
                        io::read_to_string(io::stdin().take(1000))?.trim_start_matches('\u{feff}').trim(),
                    )
                } else {
                    sync::sign_in(home, &url, |page| {
                        eprintln!(
                            "Sign in at:\n{page}\nIf your browser is on another machine, paste here the address that it ends on."
                        );
                        let _ = (!no_open && has_screen()).then(|| open_in_browser(page));
                        Ok(())
                    })
                }?;
                // Projects that were shared before sync again from here on.
                context.open()?;
                out.show_as(
                    &login.identity,
                    format!(
                        "Signed in to {login}.\nIn a project, `remem share` shows what it would upload, and asks.\n"
                    ),
                )
            }
            Self::Logout => print(match sync::sign_out(home)? {
                None => "Not signed in.\n".to_owned(),
                Some((login, true)) => {
                    format!("Signed out of {}. Changes in shared projects wait for the next sign-in.\n", login.server)
                }
                Some((login, false)) => format!(
                    "Signed out here, but {} could not be told; its operator can run `remem team revoke`.\n",
                    login.server
                ),
            }),
            Self::Share { name, code, dry_run, yes } => {
                let remem = context.open()?;
                let proposal = remem.propose_share(caller, name.as_deref(), code)?;
                if dry_run {
                    return out.show_as(&proposal, format!("{proposal:#}"));
                } else if !out.json {
                    print(&proposal)?;
                }
                if !yes && (proposal.memories.is_some() || code) && !output::agrees("Share it?")? {
                    refuse!("nothing was shared; add --yes to go ahead");
                }
                remem.share(caller, proposal)?;
                sync_now(context, Manner::Asked)?;
                print(if code && !out.json { "`remem index` now publishes the branch's commit too.\n" } else { "" })
            }
            Self::Unshare { code } => {
                let (name, unsent) = context.open()?.unshare(caller, code)?;
                let what = if code { format!("The code of {name}") } else { name.clone() };
                let rest = match unsent {
                    0 => String::new(),
                    _ => format!(", and lacks {} until you share it again", count(unsent, "change")),
                };
                out.show_as(&name, format!("{what} is no longer shared. The team keeps what it has{rest}.\n"))
            }
            Self::Sync { full } => sync_now(context, if full { Manner::InFull } else { Manner::Asked }),
            Self::SyncQuietly => {
                let Some(_alone) = Lock::next_in_line(&home.lock("sync-job"))? else { return Ok(()) };
                // Its own store, since the context's would start the next job on closing.
                memories::sync(&crate::ops::Remem::open(home)?.store, Manner::Quiet).map(drop)
            }
            Self::SignInAsOffered => sync::sign_in_as_offered(home),
        }
    }
}

fn sync_now(context: &Context, manner: Manner) -> Result<()> {
    let (synced, problems) = memories::sync(&context.open()?.store, manner)?;
    context.out.list(&synced, "No project is shared with this team. In one, run `remem share`.")?;
    if !problems.is_empty() {
        bail!("{}", problems.join("\n"));
    }
    Ok(())
}
