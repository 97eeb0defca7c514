//! Commands that connect remem to the hosts.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::{Context, output, output::print};
use crate::{
    hosts::{
        Change,
        plan::{self, Plan},
        rule,
    },
    ops::doctor::Diagnosis,
    project::Workspace,
    refuse,
    sessions::discover,
    system::{host::Host, process::own_command},
    text::count,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Target {
    Codex,
    Claude,
    All,
}

impl Target {
    fn hosts(self) -> &'static [Host] {
        match self {
            Self::Codex => &[Host::Codex],
            Self::Claude => &[Host::Claude],
            Self::All => &Host::ALL,
        }
    }
}

#[derive(clap::Args)]
pub struct Scope {
    /// Which host
    #[arg(long)]
    target: Target,
    /// Only the hooks, for those who have the plugin
    #[arg(long)]
    hooks_only: bool,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct RuleFile {
    /// AGENTS.md for codex, CLAUDE.md for claude [default: those that exist, or else both]
    #[arg(long)]
    target: Option<Target>,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
pub enum Rule {
    /// Merge the rule into this project's AGENTS.md or CLAUDE.md
    Install(RuleFile),
    /// Take the rule out again
    Uninstall(RuleFile),
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Activate hooks, and register the server and skills; with --project DIR, for that project only
    Install(Scope),
    /// Remove what install added; memories stay
    Uninstall(Scope),
    /// Manage a short memory rule in the project's instructions
    #[command(subcommand)]
    Rule(Rule),
    /// Bring in all past Codex and Claude Code sessions
    Backfill {
        /// Which host
        #[arg(long, default_value = "all")]
        target: Target,
    },
    /// Check the runtime, the store, the plugin and the hooks
    Doctor,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Install(scope) => install(context, &scope),
            Self::Uninstall(scope) => uninstall(context, &scope),
            Self::Rule(Rule::Install(file)) => edit_rule(context, &file, |path| Change::adding(path, &rule::add)),
            Self::Rule(Rule::Uninstall(file)) => {
                edit_rule(context, &file, |path| Change::removing(&context.home, path, &rule::add, &rule::remove))
            }
            Self::Backfill { target } => backfill(context, target),
            Self::Doctor => {
                let diagnosis = Diagnosis::of(
                    &context.home,
                    project_folder(context)?.or(context.caller.directory.clone()).as_deref(),
                    true,
                );
                context.out.show(&diagnosis)?;
                ensure!(diagnosis.problems() == 0, "found {}", count(diagnosis.problems(), "problem"));
                Ok(())
            }
        }
    }
}

fn project_folder(context: &Context) -> Result<Option<PathBuf>> {
    let Some(folder) = &context.caller.project else { return Ok(None) };
    match std::fs::canonicalize(folder) {
        Ok(folder) if folder.is_dir() => Ok(Some(folder)),
        _ => refuse!("--project must be a directory here, and {folder} is not one"),
    }
}

fn carry_out(context: &Context, changes: &[Change], dry_run: bool) -> Result<()> {
    changes.iter().try_for_each(|change| match dry_run {
        true => print(change.diff()),
        false => change.apply(&context.home).and_then(|()| print(format!("Changed {}\n", change.path.display()))),
    })
}

fn install(context: &Context, scope: &Scope) -> Result<()> {
    let (home, project) = (&context.home, project_folder(context)?);
    let plans = scope
        .target
        .hosts()
        .iter()
        .map(|&host| Plan::install(home, host, project.as_deref(), scope.hooks_only))
        .collect::<Result<Vec<_>>>()?;
    if !scope.dry_run {
        plan::provide_runtime(home)?;
    }
    for plan in &plans {
        carry_out(context, &plan.changes, scope.dry_run)?;
        for skill in &plan.skills {
            if scope.dry_run { print(format!("Would add {}\n", skill.path.display()))? } else { skill.install()? }
        }
        let title = plan.host.title();
        if plan.defers_to_plugin {
            print(format!("{title} has the plugin, which brings the server and skills, so it gets only the hooks.\n"))?;
        }
        if !scope.dry_run {
            print(format!(
                "{title}: hooks are {} place for new sessions.\n",
                if plan.changes.is_empty() { "already in" } else { "in" }
            ))?;
        }
        if plan.host == Host::Codex {
            print(
                "Codex skips hooks until you trust them: start codex, and choose \"Trust all and continue\" when it asks.\n",
            )?;
        }
    }
    if scope.dry_run {
        return print("Dry run: nothing was written.\n");
    }
    let past: usize =
        scope.target.hosts().iter().map(|&host| discover::transcripts(host).map_or(0, |found| found.len())).sum();
    if past > 0
        && project.is_none()
        && output::agrees(&format!("Make your {} searchable now?", count(past, "past session")))?
    {
        return backfill(context, scope.target);
    }
    print(format!(
        "To search past sessions too: {0} backfill\nTo check after your next session: {0} doctor\n",
        own_command()
    ))
}

fn uninstall(context: &Context, scope: &Scope) -> Result<()> {
    let project = project_folder(context)?;
    let plans = scope
        .target
        .hosts()
        .iter()
        .map(|&host| Plan::uninstall(&context.home, host, project.as_deref(), scope.hooks_only));
    for plan in plans.collect::<Result<Vec<_>>>()? {
        carry_out(context, &plan.changes, scope.dry_run)?;
        for skill in &plan.skills {
            if scope.dry_run { print(format!("Would remove {}\n", skill.path.display()))? } else { skill.remove()? }
        }
        if plan.changes.is_empty() && plan.skills.is_empty() {
            print(format!("{} has nothing of ours to remove.\n", plan.host.title()))?;
        } else if plan.host == Host::Codex {
            print("Codex may ask you to trust again any hooks that came after ours.\n")?;
        }
    }
    print(format!("Your memories stay in {}.\n", context.home.root().display()))
}

fn edit_rule(
    context: &Context,
    file: &RuleFile,
    plan: impl Fn(&std::path::Path) -> Result<Option<Change>>,
) -> Result<()> {
    let here =
        project_folder(context)?.or(context.caller.directory.clone()).context("the current directory is gone")?;
    let root = Workspace::at(&here).root;
    let mut paths: Vec<PathBuf> =
        file.target.unwrap_or(Target::All).hosts().iter().map(|host| root.join(host.instructions())).collect();
    if file.target.is_none() && paths.iter().any(|path| path.exists()) {
        paths.retain(|path| path.exists());
    }
    // CLAUDE.md is often a link to AGENTS.md.
    paths.dedup_by_key(|path| path.canonicalize().unwrap_or(path.clone()));
    let changes: Vec<Change> = paths.iter().filter_map(|path| plan(path).transpose()).collect::<Result<_>>()?;
    if changes.is_empty() { print("Nothing to change.\n") } else { carry_out(context, &changes, file.dry_run) }
}

fn backfill(context: &Context, target: Target) -> Result<()> {
    if context.caller.project.is_some() {
        bail!("backfill takes no --project; to leave a project out, run `remem project exclude` in it first");
    }
    let remem = context.open()?;
    context.out.show(&output::with_progress("Reading {wide_bar} {bytes}/{total_bytes}", |progress| {
        remem.backfill(target.hosts(), progress)
    })?)
}
