//! What the index needs to know of a set of files, whether they are in a checkout or on a team server.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::project::git::Blob;

#[derive(Clone, Debug, Hash)]
pub enum Content {
    /// A git blob, by its id.
    Committed(String),
    /// In the working tree, with this id when it was listed.
    Edited(String),
    Skipped(&'static str),
    Deleted,
}

pub type Files = BTreeMap<Vec<u8>, Content>;

/// Gives committed content by its id.
pub type Reader<'a> = Box<dyn FnMut(&str) -> Result<Blob> + 'a>;

pub trait Tree: Sync {
    /// The branch and the working tree's folder. Either may be empty.
    fn name(&self) -> (&str, &[u8]);

    /// Changes whenever the files do, and is far cheaper than listing them.
    fn fingerprint(&self) -> i64;

    fn files(&self) -> Result<Files>;

    fn reader(&self) -> Reader<'_>;

    /// All branches of the repository, if they can be told.
    fn branches(&self) -> Option<Vec<String>>;

    fn is_uncommitted(&self) -> bool {
        false
    }

    /// A file as it is in the working tree now.
    fn on_disk(&self, _path: &[u8]) -> Option<Vec<u8>> {
        None
    }
}
