//! Indexing code ahead of a search, at once or in the background.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{
    Caller, Remem,
    code::{State, target},
};
use crate::{
    code::{CodeIndex, Refreshed, Survey, Target},
    project::Workspace,
    refuse,
    sync::{
        Unreachable,
        code::{Publication, Publish},
    },
    system::{
        files::Lock,
        process::{leave_running, own_job},
    },
};

#[derive(Serialize)]
pub struct Indexed {
    #[serde(flatten)]
    pub state: State,
    #[serde(flatten)]
    pub refreshed: Refreshed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication: Option<Publication>,
}

impl Remem {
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

    pub(super) fn indexable(&self, caller: &Caller, committed: bool) -> Result<(Workspace, Target)> {
        let (_, workspace) = self.place_with_code(caller)?;
        let target = Target { is_working_tree: !committed, ..Target::checked_out(&workspace) };
        if workspace.git.is_some() && target.head.branch.is_none() {
            refuse!(
                "HEAD is detached, so there is no branch to index or publish; finish any rebase, or check out a branch. `remem locate` works here as it is"
            );
        } else if committed && target.head.commit.is_none() {
            refuse!("there is no commit here yet; commit first, or leave out --committed");
        }
        Ok((workspace, target))
    }
}
