//! The candidates in order, and why each is or is not usable. Nothing here changes a file.

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, bail};
use semver::Version;
use serde::Serialize;

use super::{Launcher, probe, shelf};
use crate::system::{files, process::on_path, switch, variable};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    Env,
    PluginData,
    RepoRelease,
    RepoDebug,
    Path,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub source: Source,
    pub path: PathBuf,
    pub version: Option<Version>,
    pub problem: Option<String>,
    /// The file's stamp from before its probe, if it had to be probed.
    #[serde(skip)]
    pub probed: Option<String>,
}

impl Candidate {
    pub fn usable(&self) -> Option<&Version> {
        self.version.as_ref().filter(|_| self.problem.is_none())
    }

    pub fn is_build(&self) -> bool {
        matches!(self.source, Source::RepoRelease | Source::RepoDebug)
    }
}

impl Launcher {
    /// The version that a rollback holds this plugin at.
    pub(super) fn pinned(&self) -> Option<&Version> {
        self.state.pin.as_ref().filter(|pin| pin.from == self.plugin.version).map(|pin| &pin.to)
    }

    /// Lazy, so that a warm start looks no further than its first usable candidate.
    pub(super) fn candidates(&self, deadline: Option<Instant>) -> impl Iterator<Item = Candidate> {
        let chosen =
            variable("REMEM_BINARY").map(|path| (Source::Env, std::path::absolute(&path).unwrap_or(path.into())));
        let shelved = |version| Some(shelf::runtime(&self.home, version)).filter(|path| path.exists());
        let mut kept = vec![self.plugin.data.join("bin/remem"), self.home.runtime()];
        kept.dedup();
        kept.extend(shelved(&self.plugin.version));
        let kept = self.pinned().and_then(shelved).into_iter().chain(kept).map(|path| (Source::PluginData, path));
        let builds = std::iter::once_with(|| self.plugin.checkout()).flatten().flat_map(|checkout| {
            [
                (Source::RepoRelease, checkout.join("target/release/remem")),
                (Source::RepoDebug, checkout.join("target/debug/remem")),
            ]
        });
        let found = std::iter::once_with(|| on_path("remem")).flatten().map(|path| (Source::Path, path));
        chosen
            .into_iter()
            .chain(kept)
            .chain(builds)
            .chain(found)
            .map(move |(source, path)| self.examine(source, path, deadline))
    }

    fn examine(&self, source: Source, path: PathBuf, deadline: Option<Instant>) -> Candidate {
        let mut probed = None;
        // A bad timeout fails even a warm start, or it would go unnoticed until the day it matters.
        let version = probe::timeout().and_then(|_| match self.state.version_of(&path) {
            Some(version) => Ok(version.clone()),
            None => {
                probed = files::stamp(&path);
                probe::version(&path, deadline)
            }
        });
        let expected = &self.plugin.version;
        let problem = match &version {
            Err(error) => Some(format!("{error:#}")),
            Ok(version) if version == expected || switch("REMEM_ALLOW_VERSION_MISMATCH") => None,
            Ok(version) if source == Source::PluginData && Some(version) == self.pinned() => None,
            Ok(version) => Some(format!(
                "it is version {version} and the plugin needs {expected} (REMEM_ALLOW_VERSION_MISMATCH=1 accepts it)"
            )),
        };
        Candidate { source, path, version: version.ok(), problem, probed }
    }
}

/// The first usable candidate. Those passed over are added to `rejected`.
pub fn select(candidates: impl Iterator<Item = Candidate>, rejected: &mut Vec<Candidate>) -> Result<Option<Candidate>> {
    for candidate in candidates {
        match (candidate.source, &candidate.problem) {
            (Source::Env, Some(problem)) => {
                bail!("REMEM_BINARY ({}) is unusable: {problem}. Correct it or unset it", candidate.path.display())
            }
            (Source::Path, _) | (_, Some(_)) => rejected.push(unadopted(candidate)),
            (_, None) => return Ok(Some(candidate)),
        }
    }
    Ok(None)
}

/// Anything can be called `remem`, so the one on PATH is used only on request.
pub fn unadopted(mut candidate: Candidate) -> Candidate {
    if candidate.source == Source::Path {
        candidate.problem.get_or_insert_with(|| {
            "it is on PATH but not adopted; `remem-runtime install --adopt-path` copies it".to_owned()
        });
    }
    candidate
}
