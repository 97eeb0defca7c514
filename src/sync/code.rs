//! Publishing a branch's commit. Everything is read from git's objects, so nothing uncommitted can be sent.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::Client;
use crate::{
    code::{CodeIndex, Target, Tree},
    project::{
        Workspace,
        git::{self, Blob},
    },
    team::protocol::{BATCH_BYTES, Look, Offer, Upload, Verdict, Verify},
    text::redact::redact_in_place,
};

const ANCESTORS: &str = "--max-count=2000";
const LONGEST_VERIFICATION: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Publish {
    /// Publish even if the branch loses over half of its files
    #[arg(long)]
    pub allow_removals: bool,
    /// Return once the team server has the commit, before it has indexed it
    #[arg(long)]
    pub no_wait: bool,
}

#[derive(Debug, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Publication {
    Unchanged,
    /// The team has this newer commit.
    Behind {
        commit: String,
    },
    /// The team has this commit, which the branch here lacks.
    Diverged {
        commit: String,
    },
    Published {
        files: usize,
        sent: usize,
        verified: bool,
    },
}

/// `target` is a branch's commit, and `index` this checkout's index, which knows what is left out.
pub fn publish(
    client: &mut Client,
    project: &str,
    workspace: &Workspace,
    target: &Target,
    index: &Path,
    options: Publish,
) -> Result<Publication> {
    let (branch, commit) =
        target.head.branch.clone().zip(target.head.commit.clone()).context("there is no commit to publish")?;
    let look = Look { project: project.to_owned(), branch: branch.clone() };
    let published = client.call(&look)?;
    if published.as_ref() == Some(&commit) {
        return Ok(Publication::Unchanged);
    }
    let (tree, files) = CodeIndex::with(index, |index| {
        let tree = index.list(workspace, target)?;
        index.blobs_of(&index.refresh(&tree, None, |_, _| ())?.view).map(|files| (tree, files))
    })?;
    let history = git::ask(&workspace.root, &["rev-list", "--timestamp", ANCESTORS, &commit])
        .context("git cannot list this branch's commits")?;
    let mut history = history.lines().filter_map(|line| line.split_once(' '));
    let committed_at = history.next().context("git does not have the commit")?.0.parse()?;
    let ancestors: Vec<String> = history.map(|(_, id)| id.to_owned()).collect();
    let replaces = published
        .filter(|theirs| !ancestors.contains(theirs) && may_replace(&workspace.root, &branch, &commit, theirs));
    let offer = Offer {
        project: project.to_owned(),
        branch,
        commit,
        committed_at,
        ancestors,
        replaces,
        files,
        allow_removals: options.allow_removals,
    };
    let mut sent = 0;
    // The server may drop an unused blob between two offers.
    for _ in 0..4 {
        match client.call(&offer)? {
            Verdict::Behind(commit) => return Ok(Publication::Behind { commit }),
            Verdict::Diverged(commit) => return Ok(Publication::Diverged { commit }),
            Verdict::Missing(ids) => sent += upload(client, &offer, &tree, ids)?,
            Verdict::Accepted => {
                let verified = !options.no_wait && verify(client, Verify(look))?;
                return Ok(Publication::Published { files: offer.files.len(), sent, verified });
            }
        }
    }
    bail!("the server keeps asking for files that it was sent; try again")
}

/// Whether a commit is more than local work on a stale branch: the branch had `theirs` and was rewritten, or it is pushed.
fn may_replace(root: &Path, branch: &str, commit: &str, theirs: &str) -> bool {
    let lines = |arguments: &[&str]| git::ask(root, arguments).unwrap_or_default();
    lines(&["rev-list", "--walk-reflogs", ANCESTORS, &format!("refs/heads/{branch}")]).lines().any(|id| id == theirs)
        || !lines(&["for-each-ref", "--count=1", "--contains", commit, &format!("refs/remotes/*/{branch}")]).is_empty()
}

fn upload(client: &mut Client, offer: &Offer, tree: &dyn Tree, mut ids: Vec<String>) -> Result<usize> {
    // A server must not get to read other objects of the repository by asking for them.
    let offered: rustc_hash::FxHashSet<&String> = offer.files.values().collect();
    ids.retain(|id| offered.contains(id));
    let (mut read, mut rest) = (tree.reader(), ids.iter().peekable());
    while rest.peek().is_some() {
        let (mut blobs, mut bytes) = (BTreeMap::new(), 0);
        while let Some(id) = rest.next_if(|_| bytes < BATCH_BYTES) {
            let Blob::Found(content) = read(id)? else { bail!("git does not have blob {id}; fetch, and try again") };
            blobs.insert(id.clone(), redact_in_place(&String::from_utf8_lossy(&content)).into_owned());
            bytes += content.len() + 100;
        }
        client.call(&Upload { project: offer.project.clone(), blobs })?;
    }
    Ok(ids.len())
}

fn verify(client: &mut Client, request: Verify) -> Result<bool> {
    let deadline = Instant::now() + LONGEST_VERIFICATION;
    while Instant::now() < deadline {
        if client.call(&request)?.missing == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}
