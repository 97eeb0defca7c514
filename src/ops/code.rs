//! Indexing and locating code, joined to the memories about it.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Place, Remem, Shown, checked_limit, checked_query};
use crate::{
    code::{CodeIndex, Excerpt, Refreshed, Survey, Target},
    project::{Head, Workspace},
    refuse,
    store::{Sql, index::Doc, record::Record},
    system::{
        files::Lock,
        process::{detach, own_command},
    },
    text::count,
};

/// How long a search reads new files. Storing them brings it to about two seconds.
const CATCH_UP: Duration = Duration::from_millis(1700);
const MEMORIES_PER_FILE: usize = 3;

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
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
    #[serde(flatten)]
    pub state: State,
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
        let (deadline, query, limit) =
            (Instant::now() + CATCH_UP, checked_query(&request.query)?, checked_limit(request.limit, 10)?);
        let (place, workspace) = self.place_with_code(caller)?;
        let target = target(&workspace, request.branch.as_deref())?;
        let is_wanted = path_filter(&workspace, request.path.as_deref())?;
        let (refreshed, excerpts) = CodeIndex::with(self.home(), &workspace, |index| {
            let refreshed = index.refresh(&target, Some(deadline), |_, _| ())?;
            index.locate(&target, &refreshed.view, query, &is_wanted, limit).map(|excerpts| (refreshed, excerpts))
        })?;
        let mut hits: Vec<CodeHit> = Vec::new();
        for excerpt in excerpts {
            let is_first = hits.iter().all(|hit| hit.excerpt.path != excerpt.path);
            let memories =
                if is_first { self.memories_about(&place, &excerpt.path, MEMORIES_PER_FILE)? } else { Vec::new() };
            hits.push(CodeHit { excerpt, memories });
        }
        let incomplete = (refreshed.missing > 0).then(|| {
            self.index_in_background(&workspace, target.head.branch.as_deref().filter(|_| !target.is_working_tree));
            let warning = format!(
                "the index lacks {} of {}, so this answer may miss things",
                count(refreshed.missing, "file"),
                refreshed.missing + refreshed.files
            );
            (
                warning,
                format!(
                    "indexing goes on in the background: ask again in a few seconds, or run `{} index` to wait for it",
                    own_command()
                ),
            )
        });
        let (warning, next_step) = incomplete.unzip();
        Ok(Located { state: State::of(&workspace, &target, &refreshed), hits, warning, next_step })
    }

    /// `progress` hears how many of how many files are read.
    pub fn index(&self, caller: &Caller, committed: bool, progress: impl Fn(u64, u64)) -> Result<Indexed> {
        let (workspace, target) = self.indexable(caller, committed)?;
        let refreshed = CodeIndex::with(self.home(), &workspace, |index| index.refresh(&target, None, &progress))?;
        Ok(Indexed { state: State::of(&workspace, &target, &refreshed), refreshed })
    }

    pub fn survey(&self, caller: &Caller, committed: bool) -> Result<Survey> {
        let (workspace, target) = self.indexable(caller, committed)?;
        CodeIndex::scratch(&workspace)?.survey(&target)
    }

    pub fn has_index(&self, workspace: &Workspace) -> bool {
        CodeIndex::path(self.home(), workspace).exists()
    }

    /// Starts [`Self::finish_index`] in a process of its own, which ends when the index is current.
    pub fn index_in_background(&self, workspace: &Workspace, branch: Option<&str>) {
        let job = std::env::current_exe().and_then(|remem| {
            detach(Command::new(remem).arg("finish-index").args(branch).current_dir(&workspace.root))
        });
        // A server outlives the job, and must collect it.
        job.into_iter().for_each(|mut job| drop(std::thread::spawn(move || job.wait())));
    }

    pub fn finish_index(&self, caller: &Caller, branch: Option<&str>) -> Result<()> {
        let (_, workspace) = self.place_with_code(caller)?;
        let lock = |name| CodeIndex::path(self.home(), &workspace).with_extension(name);
        // One job works and one waits for it. A third would find nothing left.
        let Some(place_in_queue) = Lock::attempt(&lock("queue"))? else { return Ok(()) };
        drop(Lock::wait(&lock("lock"))?);
        drop(place_in_queue);
        CodeIndex::with(self.home(), &workspace, |index| {
            index.refresh(&target(&workspace, branch)?, None, |_, _| ()).map(drop)
        })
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

    fn indexable(&self, caller: &Caller, committed: bool) -> Result<(Workspace, Target)> {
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

fn path_filter(workspace: &Workspace, path: Option<&str>) -> Result<impl Fn(&str) -> bool + use<>> {
    let path = path.map(|path| workspace.relative(path)).unwrap_or_default();
    let glob = path
        .contains(['*', '?', '{'])
        .then(|| ignore::overrides::OverrideBuilder::new("").add(&path)?.build())
        .transpose()?;
    Ok(move |file: &str| {
        glob.as_ref().map_or_else(
            || std::path::Path::new(file).starts_with(&path),
            |glob| glob.matched(file, false).is_whitelist(),
        )
    })
}
