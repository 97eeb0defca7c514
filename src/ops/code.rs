//! Indexing and locating code, joined to the memories about it.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Place, Remem, Shown, checked_limit, checked_query};
use crate::{
    code::{CodeIndex, Excerpt, Refreshed, Survey, Target, Tree},
    project::{Head, Workspace},
    refuse,
    store::{Sql, index::Doc, record::Record},
    sync::{
        Unreachable,
        code::{Publication, Publish},
    },
    system::{
        files::Lock,
        process::{leave_running, own_command, own_job},
    },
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

#[derive(Serialize)]
pub struct Indexed {
    #[serde(flatten)]
    pub state: State,
    #[serde(flatten)]
    pub refreshed: Refreshed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication: Option<Publication>,
}

#[derive(Debug, Serialize)]
pub struct Reasons {
    pub path: String,
    pub memories: Vec<Shown>,
    /// The summaries of the sessions that changed it.
    pub sessions: Vec<Shown>,
}

impl State {
    fn of(workspace: &Workspace, target: &Target, refreshed: &Refreshed) -> Self {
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

    /// `progress` hears how many of how many files are read.
    pub fn index(&self, caller: &Caller, committed: bool, progress: impl Fn(u64, u64)) -> Result<Indexed> {
        let (workspace, target) = self.indexable(caller, committed)?;
        let refreshed = self.refresh(&workspace, &target, progress)?;
        Ok(Indexed { state: State::of(&workspace, &target, &refreshed), refreshed, publication: None })
    }

    pub fn survey(&self, caller: &Caller, committed: bool) -> Result<Survey> {
        let (workspace, target) = self.indexable(caller, committed)?;
        Survey::of(&CodeIndex::scratch()?.list(&workspace, &target)?)
    }

    pub(super) fn index_of(&self, workspace: &Workspace) -> PathBuf {
        CodeIndex::path(self.home(), workspace.checkout())
    }

    pub fn has_index(&self, workspace: &Workspace) -> bool {
        self.index_of(workspace).exists()
    }

    fn refresh(&self, workspace: &Workspace, target: &Target, progress: impl Fn(u64, u64)) -> Result<Refreshed> {
        CodeIndex::with(&self.index_of(workspace), |index| {
            index.refresh(&index.list(workspace, target)?, None, &progress)
        })
    }

    /// Starts [`Self::finish_index`] in a process of its own, which ends when the index is current.
    pub fn index_in_background(&self, workspace: &Workspace, branch: Option<&str>) {
        let _ =
            own_job("finish-index").and_then(|mut job| leave_running(job.args(branch).current_dir(&workspace.root)));
    }

    /// Without a branch it is the checkout's, which is then published too if its code is shared.
    pub fn finish_index(&self, caller: &Caller, branch: Option<&str>, allow_removals: bool) -> Result<()> {
        let (_, workspace) = self.place_with_code(caller)?;
        let Some(_alone) = Lock::next_in_line(&self.index_of(&workspace).with_extension("job"))? else { return Ok(()) };
        self.refresh(&workspace, &target(&workspace, branch)?, |_, _| ())?;
        match branch.is_none().then(|| self.publish(caller, Publish { allow_removals, no_wait: true })) {
            Some(Err(error)) if !error.is::<Unreachable>() => Err(error),
            _ => Ok(()),
        }
    }

    pub fn why(&self, caller: &Caller, path: &str) -> Result<Reasons> {
        let place = self.place(caller)?;
        let path = place.workspace.as_ref().map_or(path.to_owned(), |workspace| workspace.relative(path));
        let touched: Vec<Doc> =
            self.store.column(&format!("{ANCHORED} AND record >= ?2 ORDER BY record DESC"), (&path, Doc::POSITIONS))?;
        let (mut sessions, mut summaries) = (touched.iter().map(|doc| doc.group()).collect::<Vec<_>>(), Vec::new());
        sessions.dedup();
        for session in sessions {
            let condition = "key = ? AND project = ? AND status = 'current'";
            summaries.extend(Record::select(
                &self.store,
                condition,
                (Doc::new(session, 0), place.project.as_ref().map(|project| project.key)),
            )?);
        }
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.updated_at));
        summaries.truncate(20);
        Ok(Reasons { memories: self.memories_about(&place, &path, 50)?, sessions: self.show(&place, summaries)?, path })
    }

    fn memories_about(&self, place: &Place, path: &str, limit: usize) -> Result<Vec<Shown>> {
        let condition = format!(
            "key IN ({ANCHORED} AND record < ?2) AND +project = ?3 AND status = 'current' ORDER BY kind != 'decision', updated_at DESC LIMIT {limit}"
        );
        self.show(
            place,
            Record::select(
                &self.store,
                &condition,
                (path, Doc::POSITIONS, place.project.as_ref().map(|project| project.key)),
            )?,
        )
    }

    fn place_with_code(&self, caller: &Caller) -> Result<(Place, Workspace)> {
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

    pub(super) fn indexable(&self, caller: &Caller, committed: bool) -> Result<(Workspace, Target)> {
        let (_, workspace) = self.place_with_code(caller)?;
        let target = Target { is_working_tree: !committed, ..Target::checked_out(&workspace) };
        if workspace.git.is_some() && target.head.branch.is_none() {
            refuse!(
                "HEAD is detached, so there is no branch to index; finish any rebase, or check out a branch. `remem locate` works here as it is"
            );
        } else if committed && target.head.commit.is_none() {
            refuse!("there is no commit here yet; commit first, or leave out --committed");
        }
        Ok((workspace, target))
    }
}

/// The records about the file or folder `?1`.
const ANCHORED: &str = "SELECT record FROM anchors WHERE path >= ?1 AND path < ?1 || char(1114111) AND (?1 IN ('', path) OR substr(path, length(?1) + 1, 1) = '/')";

fn target(workspace: &Workspace, branch: Option<&str>) -> Result<Target> {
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
