//! Which branch or working tree a call is about.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::{
    project::{Head, Workspace, git},
    refuse,
    text::clip,
};

/// What to index or search.
#[derive(Clone, Debug)]
pub struct Target {
    pub head: Head,
    /// Whether the working tree's edits count, or only the commit.
    pub is_working_tree: bool,
}

impl Target {
    pub fn checked_out(workspace: &Workspace) -> Self {
        Self { head: workspace.head(), is_working_tree: true }
    }

    /// A local or remote branch. The one that is checked out comes with its edits.
    pub fn branch(workspace: &Workspace, name: &str) -> Result<Self> {
        let here = Self::checked_out(workspace);
        if here.head.branch.as_deref() == Some(name) {
            return Ok(here);
        }
        let branches = branches(workspace).unwrap_or_default();
        match [name.to_owned(), format!("origin/{name}")]
            .into_iter()
            .find_map(|name| branches.get(&name).cloned().zip(Some(name)))
        {
            Some((commit, name)) => {
                Ok(Self { head: Head { branch: Some(name), commit: Some(commit) }, is_working_tree: false })
            }
            None => refuse!(
                "there is no branch {:?} here. Branches: {}",
                clip(name, 200),
                clip(&branches.into_keys().collect::<Vec<_>>().join(", "), 600)
            ),
        }
    }
}

/// Each branch with its commit.
pub(super) fn branches(workspace: &Workspace) -> Option<BTreeMap<String, String>> {
    let listed = git::ask(
        &workspace.root,
        &["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads", "refs/remotes"],
    )
    .filter(|_| workspace.git.is_some())?;
    Some(
        listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, commit)| (name.to_owned(), commit.to_owned()))
            .collect(),
    )
}
