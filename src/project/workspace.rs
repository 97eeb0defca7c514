//! What a directory's files say about it. Starting git costs more than a whole hook, so the common questions read its files.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{git, normalize_origin};
use crate::system::{files, home::user_home};

#[derive(Clone, Debug, PartialEq)]
pub struct Workspace {
    /// The directory that was asked about.
    pub directory: PathBuf,
    /// The top of its working tree, or the directory itself without git.
    pub root: PathBuf,
    pub git: Option<GitDirs>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GitDirs {
    /// This worktree's own.
    pub own: PathBuf,
    /// Shared by all worktrees of a clone.
    pub common: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
}

impl Workspace {
    /// `directory` need not exist any more: old sessions name folders that are gone.
    pub fn at(directory: &Path) -> Self {
        let directory = resolve(directory);
        let repository = directory.ancestors().find_map(|root| Some((root.to_owned(), git_dirs(root)?)));
        // A dotfiles repository in the home folder does not make everything below it one project.
        match repository.filter(|(root, _)| *root == directory || !is_too_wide(root)) {
            Some((root, git)) => Self { directory, root, git: Some(git) },
            None => Self { root: directory.clone(), directory, git: None },
        }
    }

    /// Whether this is the home folder, or another that holds unrelated things.
    pub fn is_too_wide(&self) -> bool {
        is_too_wide(&self.root)
    }

    /// A path as someone typed it here, from the top of the working tree. One outside the tree stays as typed.
    pub fn relative(&self, typed: &str) -> String {
        let from_here = self.directory.join(typed);
        let path = resolve(&if from_here.exists() { from_here } else { self.root.join(typed) });
        path.strip_prefix(&self.root).map_or_else(|_| typed.to_owned(), |path| path.to_string_lossy().into_owned())
    }

    /// What all worktrees and subfolders of one clone have in common.
    pub fn checkout(&self) -> &Path {
        self.git.as_ref().map_or(&self.root, |git| &git.common)
    }

    /// The top of the clone's first worktree.
    pub fn main_root(&self) -> &Path {
        let checkout = self.checkout();
        checkout.parent().filter(|_| checkout.ends_with(".git")).unwrap_or(&self.root)
    }

    /// Stays the same when the checkout is renamed, and changes when another takes its path.
    pub(super) fn identity(&self) -> Option<String> {
        let folder = fs::metadata(self.checkout()).ok()?;
        Some(format!("{} {}", folder.ino(), folder.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
    }

    /// Changes whenever [`Self::origin`] or [`Self::root_commit`] may have.
    pub(super) fn stamp(&self) -> String {
        let config = self.git.as_ref().and_then(|git| files::stamp(&git.common.join("config")));
        format!(
            "{} {} {}",
            self.identity().unwrap_or_default(),
            config.unwrap_or_default(),
            self.head().commit.is_some()
        )
    }

    /// The remote called `origin`, or the only remote.
    pub(super) fn origin(&self) -> Option<String> {
        let git = self.git.as_ref()?;
        let remotes = git::ask(&git.common, &["config", "--file", "config", "--get-regexp", r"^remote\..*\.url$"])?;
        let urls: Vec<(&str, &str)> = remotes.lines().filter_map(|line| line.split_once(' ')).collect();
        let &(_, url) =
            urls.iter().find(|(name, _)| *name == "remote.origin.url").or(urls.first().filter(|_| urls.len() == 1))?;
        // `../app` means something else in each clone.
        let local = (!url.contains(':')).then(|| Self::at(&self.main_root().join(url)).directory);
        Some(normalize_origin(local.as_deref().and_then(Path::to_str).unwrap_or(url)))
    }

    pub(super) fn root_commit(&self) -> Option<String> {
        self.head()
            .commit
            .and_then(|commit| git::ask(&self.root, &["rev-list", "--max-parents=0", "--first-parent", &commit]))
    }

    pub fn head(&self) -> Head {
        let Some(git) = &self.git else { return Head::default() };
        let head = first_line(&git.own.join("HEAD")).unwrap_or_default();
        match head.strip_prefix("ref: refs/heads/") {
            // The reftable format leaves a placeholder in HEAD.
            Some(".invalid") => Head {
                branch: git::ask(&self.root, &["branch", "--show-current"]).filter(|branch| !branch.is_empty()),
                commit: git::ask(&self.root, &["rev-parse", "--quiet", "--verify", "HEAD"]),
            },
            Some(branch) => Head { branch: Some(branch.to_owned()), commit: self.tip_of(branch) },
            None => Head { branch: None, commit: Some(head).filter(|commit| is_commit(commit)) },
        }
    }

    /// Those of `branches` that hold work which the checked-out commit lacks. The trunk is nobody's unmerged work.
    pub fn unmerged<'a>(&self, branches: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut others: Vec<&str> =
            branches.filter(|branch| !["main", "master", "trunk", "develop"].contains(branch)).collect();
        let head = if others.is_empty() { Head::default() } else { self.head() };
        others.retain(|branch| {
            head.branch.as_deref() != Some(branch) && self.tip_of(branch).is_some_and(|tip| Some(tip) != head.commit)
        });
        if others.is_empty() {
            return Vec::new();
        }
        let refs: Vec<String> = others.iter().map(|branch| format!("refs/heads/{branch}")).collect();
        let question = ["for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)"]
            .into_iter()
            .chain(refs.iter().map(String::as_str));
        git::ask(&self.root, &question.collect::<Vec<_>>()).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    fn tip_of(&self, branch: &str) -> Option<String> {
        let (common, name) = (&self.git.as_ref()?.common, format!("refs/heads/{branch}"));
        let packed = || {
            let refs = fs::read_to_string(common.join("packed-refs")).ok()?;
            refs.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix(' ').map(str::to_owned))
        };
        first_line(&common.join(&name)).or_else(packed).filter(|commit| is_commit(commit))
    }
}

/// Follows symlinks in as much of the path as exists.
fn resolve(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|above| Some(fs::canonicalize(above).ok()?.join(path.strip_prefix(above).ok()?)));
    resolved.as_deref().unwrap_or(path).components().collect()
}

fn is_commit(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn git_dirs(root: &Path) -> Option<GitDirs> {
    let dot_git = root.join(".git");
    let own = if dot_git.metadata().ok()?.is_dir() {
        dot_git
    } else {
        root.join(first_line(&dot_git)?.strip_prefix("gitdir: ")?)
    };
    let own = fs::canonicalize(own).ok().filter(|own| own.join("HEAD").exists())?;
    let common = first_line(&own.join("commondir")).and_then(|common| fs::canonicalize(own.join(common)).ok());
    Some(GitDirs { common: common.unwrap_or_else(|| own.clone()), own })
}

fn first_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.lines().next()?.to_owned())
}

pub(super) fn is_too_wide(folder: &Path) -> bool {
    let shared = [user_home().unwrap_or_default(), std::env::temp_dir()];
    shared.iter().any(|shared| fs::canonicalize(shared).is_ok_and(|shared| shared.starts_with(folder)))
}
