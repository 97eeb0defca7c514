//! Runtimes kept by version, and the stable names that lead to them.
//!
//! Every change happens under one lock and ends in a rename, so a running binary is never written to and a reader
//! sees the old file or the new one. `bin/remem` only moves forward, so two hosts on different plugin versions
//! settle on the newer one; only a rollback moves it back.

use std::{
    env,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use semver::Version;

use super::{probe, state::State};
use crate::system::{
    VERSION,
    files::{self, Lock},
    home::Home,
};

pub const LAUNCHER: &str = "remem-runtime";
/// The one in use, one to roll back to, and one for a host that lags.
const KEPT: usize = 3;

pub fn runtime(home: &Home, version: &Version) -> PathBuf {
    home.runtimes().join(version.to_string()).join("remem")
}

/// Oldest first.
pub fn versions(home: &Home) -> Vec<Version> {
    let mut versions: Vec<Version> =
        files::entries(&home.runtimes()).filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
    versions.sort();
    versions
}

pub struct Shelf<'a> {
    home: &'a Home,
    pub state: State,
    _lock: Lock,
}

impl<'a> Shelf<'a> {
    /// Runs `change` under the lock, and returns the state that it leaves.
    pub fn change(home: &'a Home, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<State> {
        let lock = Lock::wait(&home.lock("runtimes"))?;
        let mut shelf = Self { home, state: State::load(home), _lock: lock };
        change(&mut shelf)?;
        shelf.state.save(home)?;
        Ok(shelf.state)
    }

    /// Copies a probed binary onto the shelf, with the launcher beside it if there is one.
    pub fn keep(&mut self, binary: &Path, version: &Version) -> Result<()> {
        let (kept, launcher) = (runtime(self.home, version), binary.with_file_name(LAUNCHER));
        if launcher.is_file() {
            copy(&launcher, &kept.with_file_name(LAUNCHER))?;
        }
        self.put(binary, &kept, version)
    }

    /// Puts a shelved version behind the names that hosts and hooks use. `own` is the asking host's copy.
    pub fn publish(&mut self, version: &Version, own: &Path) -> Result<()> {
        let (kept, stable) = (runtime(self.home, version), self.home.runtime());
        self.state.pin.take_if(|pin| *version > pin.from);
        let is_held_back = self.state.pin.as_ref().is_some_and(|pin| *version > pin.to);
        if !is_held_back && self.version_at(&stable).is_none_or(|current| current <= *version) {
            self.put(&kept, &stable, version)?;
            let (launcher, stable_launcher) = (kept.with_file_name(LAUNCHER), stable.with_file_name(LAUNCHER));
            if launcher.exists() && self.state.pin.is_none() {
                copy(&launcher, &stable_launcher)?;
            } else if let Some(running) =
                env::current_exe().ok().filter(|running| running.ends_with(LAUNCHER) && !stable_launcher.exists())
            {
                copy(&running, &stable_launcher)?;
            }
        }
        for other in self.state.copies.clone() {
            if self.version_at(&other).as_ref() == Some(version) {
                self.put(&kept, &other, version)?;
            }
        }
        if own != stable {
            self.put(&kept, own, version)?;
            self.state.copies.insert(own.to_owned());
        }
        self.prune(version);
        Ok(())
    }

    pub fn put(&mut self, binary: &Path, target: &Path, version: &Version) -> Result<()> {
        copy(binary, target)?;
        self.state.remember(target, files::stamp(target), version);
        Ok(())
    }

    fn version_at(&mut self, binary: &Path) -> Option<Version> {
        let stamp = files::stamp(binary);
        let version = self.state.version_of(binary).cloned().or_else(|| probe::version(binary, None).ok())?;
        self.state.remember(binary, stamp, &version);
        Some(version)
    }

    fn prune(&self, in_use: &Version) {
        let is_needed =
            |version: &Version| version == in_use || self.state.pin.as_ref().is_some_and(|pin| pin.to == *version);
        for version in versions(self.home).iter().rev().skip(KEPT).filter(|version| !is_needed(version)) {
            let _ = fs::remove_dir_all(self.home.runtimes().join(version.to_string()));
        }
    }
}

/// Makes sure that hooks have a runtime to call, for users who run `remem` without the plugin.
pub fn offer_to_hooks(home: &Home) -> Result<()> {
    let (running, version) = (env::current_exe()?, Version::parse(VERSION)?);
    Shelf::change(home, |shelf| shelf.keep(&running, &version).and_then(|()| shelf.publish(&version, &home.runtime())))
        .map(drop)
}

pub fn same_content(a: &Path, b: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|file| file.len()).ok();
    let checksum = |path| crate::system::download::checksum_of(path).ok();
    size(a).is_some() && size(a) == size(b) && checksum(a) == checksum(b)
}

/// An executable copy that is ready to be renamed to `target`.
pub fn stage(source: &Path, target: &Path) -> Result<tempfile::TempPath> {
    let mut staged = files::stage_beside(target)?;
    io::copy(&mut File::open(source)?, staged.as_file_mut())?;
    staged.as_file().set_permissions(Permissions::from_mode(0o700))?;
    staged.as_file().sync_all()?;
    Ok(staged.into_temp_path())
}

fn copy(source: &Path, target: &Path) -> Result<()> {
    if same_content(source, target) && crate::system::process::is_executable(target) {
        return Ok(());
    }
    target.parent().into_iter().for_each(files::sweep_staging);
    let copied =
        stage(source, target).and_then(|staged| Ok(staged.persist(target).map_err(|failure| failure.error)?));
    copied.with_context(|| format!("cannot copy {} to {}", source.display(), target.display()))
}
