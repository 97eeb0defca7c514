//! Commands for the code index.

use anyhow::{Context as _, Result, anyhow};
use serde_json::json;

use super::{Context, output, output::print};
use crate::{
    hosts::{git_hooks, hooks, plan},
    ops::{Remem, code::Locate},
    project::Workspace,
    sync::{self, code::Publish},
    system::{
        error::{Refused, SignedOut},
        host::Host,
    },
    text::count,
};

#[derive(clap::Args)]
pub struct IndexOptions {
    /// List what would be taken and skipped, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the commit only, without uncommitted edits
    #[arg(long)]
    committed: bool,
    #[command(flatten)]
    publish: Publish,
    /// Print nothing, and never exit 2, which would block a host
    #[arg(long)]
    from_hook: bool,
}

#[derive(clap::Subcommand)]
pub enum GitHooks {
    /// Refresh the index after each commit, checkout and merge
    Install,
    /// Take our line out of the git hooks again
    Uninstall,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Index this branch's code as it is in the working tree, and publish its commit if code is shared
    Index(IndexOptions),
    /// Find code by a sentence, a symbol or an error string
    #[group(skip)]
    Locate {
        /// A sentence, symbol or error string
        #[arg(required = true, value_name = "QUERY")]
        words: Vec<String>,
        #[command(flatten)]
        request: Locate,
    },
    /// Show the decisions and sessions behind a file or folder
    Why {
        /// A file or a folder
        path: String,
    },
    /// Manage the git hooks that keep the index fresh
    #[command(subcommand)]
    Hooks(GitHooks),
    /// The indexing that a search or a hook leaves running
    #[command(hide = true)]
    FinishIndex {
        branch: Option<String>,
        #[arg(long)]
        allow_removals: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        let (Context { caller, out, .. }, remem) = (context, context.open()?);
        let workspace = || remem.place(caller)?.workspace.context("that project has no checkout on this machine");
        match self {
            Self::Index(IndexOptions { dry_run: true, committed, .. }) => out.show(&remem.survey(caller, committed)?),
            Self::Index(options) if options.from_hook => index_from_hook(context, remem, &workspace()?, options)
                .map_err(|error| if error.is::<Refused>() { anyhow!("{error:#}") } else { error }),
            Self::Index(options) => index(context, remem, &workspace()?, &options),
            Self::Locate { words, request } => {
                out.show(&remem.locate(caller, &Locate { query: words.join(" "), ..request })?)
            }
            Self::Why { path } => out.show(&remem.why(caller, &path)?),
            Self::Hooks(GitHooks::Install) => install_hooks(context, &workspace()?),
            Self::Hooks(GitHooks::Uninstall) => print(format!(
                "Removed our line from {}.\n",
                count(git_hooks::uninstall(&workspace()?.root)?, "git hook")
            )),
            Self::FinishIndex { branch, allow_removals } => {
                remem.finish_index(caller, branch.as_deref(), allow_removals)
            }
        }
    }
}

fn index(context: &Context, remem: &Remem, workspace: &Workspace, options: &IndexOptions) -> Result<()> {
    let is_first = !remem.has_index(workspace) && workspace.git.is_some();
    remem.check_sign_in(&context.caller).inspect_err(|_| remem.index_in_background(workspace, None))?;
    let mut indexed = output::with_progress("Indexing {wide_bar} {pos}/{len}", |progress| {
        remem.index(&context.caller, options.committed, progress)
    })?;
    let published =
        remem.publish(&context.caller, options.publish).map(|publication| indexed.publication = publication);
    context.out.show(&indexed)?;
    published?;
    if is_first && !context.out.json && output::agrees("Add git hooks that keep the index fresh?")? {
        install_hooks(context, workspace)
    } else {
        Ok(())
    }
}

fn index_from_hook(context: &Context, remem: &Remem, workspace: &Workspace, options: IndexOptions) -> Result<()> {
    let outcome = remem
        .check_sign_in(&context.caller)
        .inspect_err(|_| remem.index_in_background(workspace, None))
        .and_then(|()| {
            remem.index(&context.caller, options.committed, |_, _| ())?;
            remem.publish_briefly(&context.caller, options.publish.allow_removals)
        });
    if outcome.as_ref().is_err_and(|error| error.is::<SignedOut>()) {
        sync::offer_sign_in(&context.home)?;
    }
    outcome
}

fn install_hooks(context: &Context, workspace: &Workspace) -> Result<()> {
    git_hooks::folder(&workspace.root)?;
    plan::provide_runtime(&context.home)?;
    print(git_hooks::install(&context.home, &workspace.root)?.join("\n"))?;
    print(
        "\n\nremem's own Stop hook refreshes the index after each turn. If you have not activated it, this entry does just that:\n",
    )?;
    // Exit code 3 means "not signed in", which is no failure of the turn.
    let command = format!("{} index --from-hook || [ $? -eq 3 ]", hooks::runtime_command(&context.home));
    let entry =
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command, "timeout": 60 }] }] } });
    Host::ALL
        .iter()
        .try_for_each(|&host| print(format!("{}, in {}:\n{entry}\n", host.title(), hooks::file(host, None)?.display())))
}
