//! Starting the runtime. The launcher execs, so no wrapper stays between host and server.

use std::{
    env,
    ffi::OsString,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Error, Result, anyhow, bail};

use super::{
    Launcher,
    resolve::{Candidate, Source, select},
    shelf::{self, Shelf},
};
use crate::system::process::{detach, shell_word};

/// Hosts give a server 30 seconds.
const HANDSHAKE_BUDGET: Duration = Duration::from_secs(20);
const STAND_IN: &str = include_str!("../../scripts/stand-in");

/// Returns only if it failed.
pub fn become_runtime(launcher: Result<Launcher>, arguments: &[OsString]) -> Error {
    let is_server = arguments.first().is_some_and(|command| command == "mcp");
    let failure =
        match launcher.and_then(|mut launcher| launcher.ensure(is_server.then(|| Instant::now() + HANDSHAKE_BUDGET))) {
            Ok(runtime) => Error::from(Command::new(&runtime).args(arguments).exec())
                .context(format!("cannot run {}", runtime.display())),
            Err(error) => error,
        };
    if is_server {
        // Standard input is still unread, so the stand-in gets the whole handshake.
        let _ = Command::new("/bin/sh").args(["-c", STAND_IN, "remem-stand-in", &format!("{failure:#}")]).exec();
    }
    failure
}

impl Launcher {
    /// This host's own name for the runtime.
    pub(super) fn own_copy(&self) -> PathBuf {
        self.plugin.data.join("bin/remem")
    }

    /// A usable runtime, installed first if need be. With a `deadline`, a download runs on by itself past it.
    pub(super) fn ensure(&mut self, deadline: Option<Instant>) -> Result<PathBuf> {
        let mut rejected = Vec::new();
        if let Some(selected) = select(self.candidates(deadline), &mut rejected)? {
            // A full disk must not keep a usable runtime from starting.
            return Ok(self.settle(&selected, &rejected).unwrap_or(selected.path));
        }
        let fetched = self.release().and_then(|_| match deadline {
            Some(deadline) => self.fetch_in_background(deadline),
            None => self.fetch_unless_just_failed(),
        });
        fetched.map_err(|cause| self.no_runtime(&rejected, &cause))?;
        Ok(self.installed())
    }

    /// Where the plugin's version is after it was published.
    pub(super) fn installed(&self) -> PathBuf {
        let is_own = self.state.version_of(&self.own_copy()) == Some(&self.plugin.version);
        if is_own { self.own_copy() } else { shelf::runtime(&self.home, &self.plugin.version) }
    }

    /// Copies a build into place, moves the hooks' runtime forward and remembers each probe, so that the next start does none of it.
    fn settle(&mut self, selected: &Candidate, rejected: &[Candidate]) -> Result<PathBuf> {
        let Some(version) = &selected.version else { bail!("the candidate has no version") };
        let kept = shelf::runtime(&self.home, version);
        let is_followed = || {
            self.state.pin.is_some()
                || self.state.version_of(&self.home.runtime()).is_some_and(|stable| stable >= version)
        };
        let is_in_place = selected.source == Source::Env || (!selected.is_build() && kept.exists() && is_followed());
        let probed = || rejected.iter().chain([selected]).filter(|candidate| candidate.probed.is_some());
        if is_in_place && probed().all(|candidate| candidate.version.is_none()) {
            return Ok(selected.path.clone());
        }
        self.state = Shelf::change(&self.home, |shelf| {
            for candidate in probed() {
                candidate
                    .version
                    .iter()
                    .for_each(|version| shelf.state.remember(&candidate.path, candidate.probed.clone(), version));
            }
            if !is_in_place {
                shelf.keep(&selected.path, version)?;
                shelf.publish(
                    version,
                    &if selected.path == self.home.runtime() { selected.path.clone() } else { self.own_copy() },
                )?;
            }
            Ok(())
        })?;
        Ok([self.own_copy(), kept]
            .into_iter()
            .find(|copy| selected.is_build() && self.state.version_of(copy) == Some(version))
            .unwrap_or(selected.path.clone()))
    }

    fn fetch_in_background(&mut self, deadline: Instant) -> Result<()> {
        if let Some(failure) = self.recent_failure() {
            bail!(failure);
        }
        let mut command = Command::new(env::current_exe()?);
        let mut job = detach(
            command
                .arg("fetch")
                .args(self.plugin.root.iter().flat_map(|root| ["--plugin-root".as_ref(), root.as_os_str()])),
        )?;
        while Instant::now() < deadline {
            match job.try_wait()? {
                None => thread::sleep(Duration::from_millis(10)),
                Some(status) if status.success() => {
                    self.state = super::State::load(&self.home);
                    return Ok(());
                }
                Some(status) => bail!(
                    self.recent_failure()
                        .unwrap_or_else(|| format!("the download failed ({status}); check that the disk is not full"))
                ),
            }
        }
        bail!("remem {} is still downloading and will be ready for the next session", self.plugin.version)
    }

    /// The cause first and the fix next, since Codex shows an agent only the start of it.
    pub(super) fn no_runtime(&self, rejected: &[Candidate], cause: &Error) -> Error {
        let setup =
            self.plugin.checkout().map(|checkout| checkout.join("scripts/setup")).filter(|setup| setup.exists());
        let setup = setup.as_deref().map_or("scripts/setup in a checkout of remem".into(), shell_word);
        let reasons = rejected.iter().map(|candidate| {
            format!(
                "\n  {} {}: {}",
                candidate.source,
                candidate.path.display(),
                candidate.problem.as_deref().unwrap_or("")
            )
        });
        anyhow!(
            "no usable runtime: {cause:#}. To do without a download, build from source with {setup}, or set REMEM_BINARY to a remem {} binary.{}",
            self.plugin.version,
            reasons.collect::<String>()
        )
    }
}
