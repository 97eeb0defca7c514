//! The files that a memory is about, and whether they have changed since.

use std::{
    fs,
    path::{Component, Path},
};

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::clean_label;
use crate::{
    project::{Workspace, git},
    refuse,
    store::{Sql, Writer, index::Doc},
};

pub const MAX_FILES: usize = 200;
/// Larger files are anchored by name alone, since each check reads the file.
const MAX_WATCHED_BYTES: u64 = 2 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// From the top of the working tree.
    pub path: String,
    /// The git blob id of its content at the time, if it was a file in the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Drift {
    Changed,
    Gone,
}

impl Anchor {
    pub fn all(db: &Connection, record: Doc) -> Result<Vec<Self>> {
        db.all("SELECT path, blob FROM anchors WHERE record = ?", [record], |row| {
            Ok(Self { path: row.get(0)?, blob: row.get(1)? })
        })
    }

    pub fn now(root: &Path, path: String) -> Self {
        Self { blob: content_id(root, &path), path }
    }

    pub fn drift(&self, root: &Path) -> Option<Drift> {
        let then = self.blob.as_ref()?;
        match content_id(root, &self.path) {
            Some(now) if now == *then => None,
            None if !root.join(&self.path).exists() => Some(Drift::Gone),
            _ => Some(Drift::Changed),
        }
    }
}

fn content_id(root: &Path, path: &str) -> Option<String> {
    let inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    let file = root.join(path);
    file.metadata().ok().filter(|file| inside && file.is_file() && file.len() <= MAX_WATCHED_BYTES)?;
    Some(git::blob_id(&fs::read(file).ok()?))
}

pub fn add(writer: &Writer, record: Doc, anchors: &[Anchor]) -> Result<()> {
    anchors.iter().try_for_each(|anchor| {
        writer.run("INSERT OR REPLACE INTO anchors VALUES (?, ?, ?)", (record, &anchor.path, &anchor.blob)).map(drop)
    })
}

pub fn replace(writer: &Writer, record: Doc, anchors: &[Anchor]) -> Result<()> {
    writer.run("DELETE FROM anchors WHERE record = ?", [record])?;
    add(writer, record, anchors)
}

/// Anchors for the `listed` files, and for the workspace's files that `text` names.
pub fn collect(workspace: Option<&Workspace>, listed: &[String], text: &str) -> Result<Vec<Anchor>> {
    if listed.len() > MAX_FILES {
        refuse!(
            "{} files are too many for one memory; the limit is {MAX_FILES}. Name the ones that matter most",
            listed.len()
        );
    }
    let listed = listed
        .iter()
        .filter_map(|path| clean_label("file name", Some(path)).transpose())
        .collect::<Result<Vec<_>>>()?;
    let Some(workspace) = workspace else {
        return Ok(listed.into_iter().map(|path| Anchor { path, blob: None }).collect());
    };
    let named = file_like_words(text).take(MAX_FILES).map(|word| workspace.relative(word));
    let named = named.filter(|path| Path::new(path).is_relative() && workspace.root.join(path).is_file());
    let mut paths: Vec<String> = listed.iter().map(|path| workspace.relative(path)).chain(named).collect();
    paths.sort();
    paths.dedup();
    Ok(paths.into_iter().map(|path| Anchor::now(&workspace.root, path)).collect())
}

fn file_like_words(text: &str) -> impl Iterator<Item = &str> {
    let words =
        text.split(|c: char| !c.is_alphanumeric() && !"./_-@+".contains(c)).map(|word| word.trim_end_matches('.'));
    words.filter(|word| (3..300).contains(&word.len()) && (word.contains(['.', '/']) || word.ends_with("file")))
}
