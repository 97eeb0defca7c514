//! What the launcher remembers between starts. All hosts share it, so a rollback holds for each of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::system::{files, home::Home};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// Probed binaries, each with its [`files::stamp`] at the time.
    verified: BTreeMap<String, (String, Version)>,
    pub pin: Option<Pin>,
    /// Each host's own copy, so that installing a new build reaches them all.
    pub copies: BTreeSet<PathBuf>,
}

/// A plugin that asks for `from` gets `to`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub from: Version,
    pub to: Version,
}

impl State {
    /// A missing or damaged file only costs a probe.
    pub fn load(home: &Home) -> Self {
        std::fs::read(path(home)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// The caller holds the shelf's lock.
    pub fn save(&mut self, home: &Home) -> Result<()> {
        self.verified.retain(|path, _| Path::new(path).exists());
        self.copies.retain(|copy| copy.exists() && copy.to_str().is_some());
        files::write_atomically(&path(home), &serde_json::to_vec(self)?)
    }

    pub fn version_of(&self, binary: &Path) -> Option<&Version> {
        let (stamp, version) = self.verified.get(&*binary.to_string_lossy())?;
        (files::stamp(binary).as_ref() == Some(stamp)).then_some(version)
    }

    pub fn remember(&mut self, binary: &Path, stamp: Option<String>, version: &Version) {
        self.verified.extend(stamp.map(|stamp| (binary.to_string_lossy().into_owned(), (stamp, version.clone()))));
    }
}

fn path(home: &Home) -> PathBuf {
    home.runtimes().join("state.json")
}
