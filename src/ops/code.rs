//! Locating code, joined to the memories about it.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Place, Remem, Shown, checked_limit, checked_query};
use crate::{
    code::{CodeIndex, Excerpt, Refreshed, Target, Tree},
    project::{Head, Workspace},
    refuse,
    system::process::own_command,
};

/// How long a search reads new files. Storing them brings it to about two seconds.
const CATCH_UP: Duration = Duration::from_millis(1700);
const MEMORIES_PER_FILE: usize = 3;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Locate {
    /// A sentence, symbol or error string
    #[arg(skip)]
    pub query: String,
    /// Default: the checkout, with its edits
    #[arg(long)]
    pub branch: Option<String>,
    /// Only this folder, file or glob
    #[arg(long)]
    pub path: Option<String>,
    #[arg(long, help = "How many hits: 10 by default, at most 100")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Located {
    /// `None` on a team server that has no code of the project.
    #[serde(flatten)]
    pub state: Option<State>,
    pub hits: Vec<CodeHit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
}

/// Which code an answer is about.
#[derive(Debug, Serialize)]
pub struct State {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub git: bool,
    pub uncommitted: bool,
}

#[derive(Debug, Serialize)]
pub struct CodeHit {
    #[serde(flatten)]
    pub excerpt: Excerpt,
    /// The current memories about its file, with the file's first hit.
    pub memories: Vec<Shown>,
}

impl State {
    pub(super) fn of(workspace: &Workspace, target: &Target, refreshed: &Refreshed) -> Self {
        let Head { branch, commit } = target.head.clone();
        Self { branch, commit, git: workspace.git.is_some(), uncommitted: refreshed.uncommitted }
    }
}

impl Remem {
    pub fn locate(&self, caller: &Caller, request: &Locate) -> Result<Located> {
        let (place, workspace) = self.place_with_code(caller)?;
        let target = target(&workspace, request.branch.as_deref())?;
        let request = Locate { path: request.path.as_ref().map(|path| workspace.relative(path)), ..request.clone() };
        let (refreshed, hits) =
            self.locate_in(&place, &self.index_of(&workspace), |index| index.list(&workspace, &target), &request)?;
        let incomplete = (refreshed.missing > 0).then(|| {
            self.index_in_background(&workspace, target.head.branch.as_deref().filter(|_| !target.is_working_tree));
            (
                refreshed.shortfall(),
                format!(
                    "indexing goes on in the background: ask again in a few seconds, or run `{} index` to wait for it",
                    own_command()
                ),
            )
        });
        let (warning, next_step) = incomplete.unzip();
        Ok(Located { state: Some(State::of(&workspace, &target, &refreshed)), hits, warning, next_step })
    }

    /// Searches a tree, after indexing what it can of it in about two seconds. The request's path is from the tree's top.
    pub fn locate_in<T: Tree>(
        &self,
        place: &Place,
        index: &Path,
        tree: impl Fn(&CodeIndex) -> Result<T>,
        request: &Locate,
    ) -> Result<(Refreshed, Vec<CodeHit>)> {
        let (deadline, query, limit) =
            (Instant::now() + CATCH_UP, checked_query(&request.query)?, checked_limit(request.limit, 10)?);
        let is_wanted = path_filter(request.path.as_deref().unwrap_or(""))?;
        let (refreshed, excerpts) = CodeIndex::with(index, |index| {
            let tree = tree(index)?;
            let refreshed = index.refresh(&tree, Some(deadline), |_, _| ())?;
            index.locate(&tree, &refreshed.view, query, &is_wanted, limit).map(|excerpts| (refreshed, excerpts))
        })?;
        let mut hits: Vec<CodeHit> = Vec::new();
        for excerpt in excerpts {
            let is_first = hits.iter().all(|hit| hit.excerpt.path != excerpt.path);
            let memories =
                if is_first { self.memories_about(place, &excerpt.path, MEMORIES_PER_FILE)? } else { Vec::new() };
            hits.push(CodeHit { excerpt, memories });
        }
        Ok((refreshed, hits))
    }

    pub(super) fn place_with_code(&self, caller: &Caller) -> Result<(Place, Workspace)> {
        let place = self.place(caller)?;
        match place.workspace.clone() {
            _ if self.is_excluded(&place)? => refuse!(
                "{} is excluded from remem, so its code is not indexed; `remem project include` reverses that",
                place.name()
            ),
            Some(workspace) if workspace.is_too_wide() => {
                refuse!(
                    "{} is a home or system folder, not a project; work from a repository, or name one as the project",
                    workspace.root.display()
                )
            }
            Some(workspace) => Ok((place, workspace)),
            None => refuse!("{} has no checkout on this machine; name a directory as the project", place.name()),
        }
    }
}

pub(super) fn target(workspace: &Workspace, branch: Option<&str>) -> Result<Target> {
    branch
        .map(str::trim)
        .filter(|branch| !branch.is_empty())
        .map_or_else(|| Ok(Target::checked_out(workspace)), |branch| Target::branch(workspace, branch))
}

fn path_filter(path: &str) -> Result<impl Fn(&str) -> bool> {
    let glob = path
        .contains(['*', '?', '{'])
        .then(|| ignore::overrides::OverrideBuilder::new("").add(path)?.build())
        .transpose()?;
    Ok(move |file: &str| {
        glob.as_ref().map_or_else(|| Path::new(file).starts_with(path), |glob| glob.matched(file, false).is_whitelist())
    })
}
