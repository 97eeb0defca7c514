//! Which files a branch or a working tree has, by asking git or walking the folder.

use std::{
    ffi::OsStr,
    fs,
    hash::{Hash, Hasher},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{CodeIndex, Content, Files, Reader, Target, Tree, git_index, skip, target::branches};
use crate::{
    project::{Workspace, git},
    refuse,
    store::{Sql, Writer},
    system::files,
};

const MAX_FILES: usize = 500_000;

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
            .map(|commit| git::output(git::command(root).args(["ls-tree", "-r", "-z", "--full-tree", commit])))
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
                if let Some(index) = git_index::own_copy(&self.path, root, &dirs.own) {
                    status
                        .env("GIT_INDEX_FILE", index)
                        .env("GIT_OPTIONAL_LOCKS", "1")
                        .args(["-c", "core.splitIndex=false"]);
                }
                let status = git::output(status.args([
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
