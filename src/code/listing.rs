//! Which files a branch or a working tree has, by asking git or walking the folder.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    hash::{Hash, Hasher},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{CodeIndex, Content, Files, Reader, Tree, skip};
use crate::{
    project::{Head, Workspace, git},
    refuse,
    store::{Sql, Writer},
    system::{files, process::output_within},
    text::{clip, time::Time},
};

const MAX_FILES: usize = 500_000;
const LONGEST_GIT: Duration = Duration::from_secs(25);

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
fn branches(workspace: &Workspace) -> Option<BTreeMap<String, String>> {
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

/// A commit and the edits on top of it. It is all that must be looked at to know that nothing has changed.
pub struct Listing<'a> {
    workspace: &'a Workspace,
    target: &'a Target,
    edits: Files,
}

impl Tree for Listing<'_> {
    fn name(&self) -> (&str, &[u8]) {
        (
            self.target.head.branch.as_deref().unwrap_or(""),
            if self.target.is_working_tree { self.workspace.root.as_os_str().as_bytes() } else { b"" },
        )
    }

    fn fingerprint(&self) -> i64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        (&self.target.head.commit, &self.edits).hash(&mut hasher);
        hasher.finish().cast_signed()
    }

    fn is_uncommitted(&self) -> bool {
        self.workspace.git.is_some() && self.edits.values().any(|content| !matches!(content, Content::Skipped(_)))
    }

    fn reader(&self) -> Reader<'_> {
        let mut blobs = None;
        Box::new(move |id| {
            let open = blobs.take().map_or_else(|| git::Blobs::open(&self.workspace.root), Ok)?;
            Ok(blobs.insert(open).read(id, skip::MAX_FILE_BYTES)?)
        })
    }

    fn on_disk(&self, path: &[u8]) -> Option<Vec<u8>> {
        fs::read(regular_file(&self.workspace.root, path).filter(|_| self.target.is_working_tree)?).ok()
    }

    fn branches(&self) -> Option<Vec<String>> {
        Some(branches(self.workspace)?.into_keys().collect())
    }

    fn files(&self) -> Result<Files> {
        let root = &self.workspace.root;
        let tree = self
            .target
            .head
            .commit
            .as_ref()
            .map(|commit| git_output(git::command(root).args(["ls-tree", "-r", "-z", "--full-tree", commit])))
            .transpose()?
            .unwrap_or_default();
        let committed = tree.split(|&byte| byte == 0).filter_map(|entry| {
            let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let content = match str::from_utf8(about).ok()?.split(' ').collect::<Vec<_>>()[..] {
                ["120000", ..] => Content::Skipped("a link"),
                [_, "blob", id] => {
                    skip::by_name(&path[1..]).map_or(Content::Committed(id.to_owned()), Content::Skipped)
                }
                _ => Content::Skipped("a submodule"),
            };
            Some((path[1..].to_vec(), content))
        });
        let mut files: Files = committed.chain(self.edits.clone()).collect();
        files.retain(|_, content| !matches!(content, Content::Deleted));
        Ok(files)
    }
}

impl CodeIndex {
    pub fn list<'a>(&self, workspace: &'a Workspace, target: &'a Target) -> Result<Listing<'a>> {
        let root = &workspace.root;
        let paths: Vec<Vec<u8>> = match (target.is_working_tree, &workspace.git) {
            (false, _) => Vec::new(),
            (true, Some(dirs)) => {
                let mut status = git::command(root);
                if let Some(index) = self.own_git_index(root, &dirs.own) {
                    status
                        .env("GIT_INDEX_FILE", index)
                        .env("GIT_OPTIONAL_LOCKS", "1")
                        .args(["-c", "core.splitIndex=false"]);
                }
                let status = git_output(status.args([
                    "status",
                    "--porcelain",
                    "-z",
                    "--untracked-files=all",
                    "--no-renames",
                    "--ignore-submodules=all",
                ]))?;
                status.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..)).map(<[u8]>::to_vec).collect()
            }
            (true, None) => {
                let walk = ignore::WalkBuilder::new(root)
                    .require_git(false)
                    .parents(false)
                    .filter_entry(|entry| !["node_modules", "target"].iter().any(|name| entry.file_name() == *name))
                    .build();
                let files = walk
                    .flatten()
                    .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
                    .take(MAX_FILES + 1);
                files
                    .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.as_os_str().as_bytes().to_vec()))
                    .collect()
            }
        };
        if paths.len() > MAX_FILES {
            refuse!(
                "{} has more than {MAX_FILES} files outside git; add the bulk to .gitignore, or work from a project inside it",
                root.display()
            );
        }
        let mut hashed = Vec::new();
        let edits = paths
            .into_iter()
            .map(|path| Ok((self.content_of(root, &path, &mut hashed)?, path)))
            .map(|found| found.map(|(content, path)| (path, content)))
            .collect::<Result<_>>()?;
        if !hashed.is_empty() {
            // Only a saving of time, so a busy index is no reason to fail.
            let _ = Writer::run(&self.db, |writer| {
                hashed
                    .into_iter()
                    .try_for_each(|row| writer.run("INSERT OR REPLACE INTO hashes VALUES (?, ?, ?)", row).map(drop))
            });
        }
        Ok(Listing { workspace, target, edits })
    }

    /// A copy of git's index that `git status` may refresh. After a checkout git rereads every file until its index is
    /// refreshed, and doing that to the user's own would take a lock that can fail their next command.
    fn own_git_index(&self, root: &Path, git_dir: &Path) -> Option<PathBuf> {
        let (source, hash) =
            (git_dir.join("index"), |bytes: &[u8]| format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes)));
        let folder = self.path.parent()?.join("git").join(hash(git_dir.as_os_str().as_bytes()));
        let copy = folder.join(hash(files::stamp(&source)?.as_bytes()));
        if !copy.exists() {
            // Older copies go, but not while another process may have just made one.
            let is_old = |old: &PathBuf| old.metadata().is_ok_and(|file| Time::now().0 - file.ctime() * 1000 > 60_000);
            files::entries(&folder).filter(is_old).for_each(|old| drop(fs::remove_file(old)));
            let (mut original, mut staged) = (fs::File::open(source).ok()?, files::stage_beside(&copy).ok()?);
            std::io::copy(&mut original, &mut staged).ok()?;
            // Git tells which entries it can trust by this time.
            staged.as_file().set_modified(original.metadata().ok()?.modified().ok()?).ok()?;
            Self::watch_all(root, staged.path());
            staged.persist(&copy).ok()?;
        }
        Some(copy)
    }

    /// Takes the marks off files that the user has told git not to watch, or their edits would be missed.
    fn watch_all(root: &Path, index: &Path) {
        let own = ["-c", "core.splitIndex=false"];
        let git = |arguments: &[&str], paths: &[&OsStr]| {
            git_output(git::command(root).env("GIT_INDEX_FILE", index).args(own).args(arguments).args(paths))
        };
        let listed = git(&["ls-files", "-v", "-z"], &[]).unwrap_or_default();
        let marked = listed.split(|&byte| byte == 0).filter(|entry| matches!(entry.first(), Some(b'S' | b'a'..=b'z')));
        let paths: Vec<&OsStr> = marked
            .filter_map(|entry| entry.get(2..))
            .map(OsStr::from_bytes)
            .filter(|path| root.join(path).exists())
            .collect();
        for (paths, option) in
            paths.chunks(1000).flat_map(|paths| [(paths, "--no-assume-unchanged"), (paths, "--no-skip-worktree")])
        {
            let _ = git(&["update-index", option, "--"], paths);
        }
    }

    fn content_of(&self, root: &Path, path: &[u8], hashed: &mut Vec<(Vec<u8>, String, String)>) -> Result<Content> {
        let Some(file) = regular_file(root, path) else {
            return Ok(if root.join(OsStr::from_bytes(path)).exists() {
                Content::Skipped("a link or a nested repository")
            } else {
                Content::Deleted
            });
        };
        if let Some(reason) = skip::by_name(path)
            .or(file.metadata().is_ok_and(|file| file.len() > skip::MAX_FILE_BYTES).then_some(skip::TOO_LARGE))
        {
            return Ok(Content::Skipped(reason));
        }
        let (key, stamp) = (file.as_os_str().as_bytes(), files::stamp(&file).unwrap_or_default());
        if let Some(id) = self.db.value("SELECT blob FROM hashes WHERE path = ? AND stamp = ?", (key, &stamp))? {
            return Ok(Content::Edited(id));
        }
        let Ok(content) = fs::read(&file) else { return Ok(Content::Skipped("unreadable")) };
        let id = git::blob_id(&content);
        hashed.push((key.to_vec(), stamp, id.clone()));
        Ok(Content::Edited(id))
    }
}

/// The file at `path`, unless it or a folder on the way is a link.
fn regular_file(root: &Path, path: &[u8]) -> Option<PathBuf> {
    let file = root.join(OsStr::from_bytes(path));
    (file.canonicalize().ok()? == file && file.is_file()).then_some(file)
}

fn git_output(command: &mut Command) -> Result<Vec<u8>> {
    let output = output_within(command, LONGEST_GIT, u64::MAX).context("cannot run git; check that it is on PATH")?;
    ensure!(output.status.success(), "git failed: {}", clip(String::from_utf8_lossy(&output.stderr).trim(), 400));
    Ok(output.stdout)
}
