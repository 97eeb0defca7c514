//! A branch or working tree as a map from paths to indexed blobs, and dropping what no view needs.

use std::{collections::BTreeMap, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::{CodeIndex, Tree};
use crate::store::{Sql, Writer, index};

#[derive(Default)]
pub struct View {
    /// Each file's blob key and path.
    pub files: Vec<(i64, Vec<u8>)>,
}

impl View {
    fn pack(&self) -> Vec<u8> {
        self.files.iter().flat_map(|(key, path)| [format!("{key} ").as_bytes(), path, b"\0"].concat()).collect()
    }

    fn unpack(packed: &[u8]) -> Self {
        let file = |entry: &[u8]| {
            let (key, path) = entry.split_at(entry.iter().position(|&byte| byte == b' ')?);
            Some((str::from_utf8(key).ok()?.parse().ok()?, path[1..].to_vec()))
        };
        Self { files: packed.split(|&byte| byte == 0).filter_map(file).collect() }
    }
}

/// A blob's id in the index may end in its file's extension.
pub(super) fn git_id(id: &str) -> &str {
    id.split_once('.').map_or(id, |(id, _)| id)
}

impl CodeIndex {
    /// Each file's path and git blob id.
    pub fn blobs_of(&self, view: &View) -> Result<BTreeMap<String, String>> {
        let _snapshot = self.db.unchecked_transaction()?;
        let file = |(key, path): &(i64, Vec<u8>)| {
            let id: String =
                self.db.value("SELECT id FROM blobs WHERE key = ?", [key])?.context("the index changed; try again")?;
            Ok((String::from_utf8_lossy(path).into_owned(), git_id(&id).to_owned()))
        };
        view.files.iter().map(file).collect()
    }

    /// The stored view, if it is complete and of exactly this state.
    pub(super) fn view(&self, of: &dyn Tree) -> Result<Option<View>> {
        let ((branch, tree), fingerprint) = (of.name(), of.fingerprint());
        let sql = "SELECT files FROM views WHERE branch = ? AND tree = ? AND fingerprint = ?";
        self.db.first(sql, (branch, tree, fingerprint), |row| Ok(View::unpack(row.get_ref(0)?.as_blob()?)))
    }

    /// An incomplete view has no fingerprint. It only keeps its blobs from being dropped.
    pub(super) fn save_view(&self, of: &dyn Tree, view: &View, is_complete: bool) -> Result<()> {
        let ((branch, tree), fingerprint) = (of.name(), is_complete.then(|| of.fingerprint()));
        self.db
            .run("INSERT OR REPLACE INTO views VALUES (?, ?, ?, ?)", (branch, tree, fingerprint, view.pack()))
            .map(drop)
    }

    /// Drops the views of deleted branches and worktrees, and returns how many. The caller holds the indexing lock.
    pub(super) fn prune(&self, current: &dyn Tree, has_added: bool) -> Result<usize> {
        let mut views: Vec<(String, Vec<u8>)> =
            self.db.all("SELECT branch, tree FROM views", [], |row| row.try_into())?;
        views.retain(|(branch, tree)| (branch.as_str(), &tree[..]) != current.name());
        let branches = (!views.is_empty()).then(|| current.branches()).flatten();
        let is_deleted = |branch: &String| {
            !branch.is_empty() && branches.as_ref().is_some_and(|branches| !branches.contains(branch))
        };
        views.retain(|(branch, tree)| {
            is_deleted(branch) || !(tree.is_empty() || Path::new(OsStr::from_bytes(tree)).exists())
        });
        views.iter().try_for_each(|(branch, tree)| {
            self.db.run("DELETE FROM views WHERE branch = ? AND tree = ?", (branch, tree)).map(drop)
        })?;
        if has_added || !views.is_empty() {
            self.collect_garbage()?;
        }
        Ok(views.len())
    }

    /// A search ignores blobs outside its view, so they are dropped only once they are worth a pass over the whole index.
    fn collect_garbage(&self) -> Result<()> {
        let mut live = FxHashSet::default();
        for packed in self.db.column::<Vec<u8>>("SELECT files FROM views", [])? {
            live.extend(View::unpack(&packed).files.into_iter().map(|(key, _)| key));
        }
        if self.db.count("SELECT count(*) FROM blobs WHERE skipped IS NULL", [])? * 4 <= live.len() * 5 {
            return Ok(());
        }
        Writer::run(&self.db, |writer| {
            for key in writer.column::<i64>("SELECT key FROM blobs", [])?.into_iter().filter(|key| !live.contains(key))
            {
                writer.run("DELETE FROM blobs WHERE key = ?", [key])?;
            }
            writer.run("DELETE FROM hashes", [])?;
            index::retain(writer, 0, |doc| live.contains(&doc.group()))
        })
    }
}
