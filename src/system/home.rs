//! Every path under `REMEM_HOME`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::variable;

const DEFAULT: &str = ".local/share/remem";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// XDG variables are ignored on purpose: hosts strip them, and must open the same store as the CLI.
    pub fn locate() -> Result<Self> {
        let root = match variable("REMEM_HOME").map(PathBuf::from) {
            Some(root) => root,
            None => user_home()?.join(DEFAULT),
        };
        ensure!(
            root.is_absolute(),
            "remem's home {} is a relative path, which would give each folder its own store; set REMEM_HOME to an absolute path",
            root.display()
        );
        Ok(Self(root))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn is_default(&self) -> bool {
        user_home().is_ok_and(|home| home.join(DEFAULT) == self.0)
    }

    /// The hosts' files as they were before we added to them.
    pub fn config_backups(&self) -> PathBuf {
        self.0.join("config-backups")
    }

    /// What hooks note between runs.
    pub fn hook_state(&self) -> PathBuf {
        self.0.join("hooks")
    }

    pub fn models(&self) -> PathBuf {
        self.0.join("models")
    }

    /// The code indexes, which can be deleted at any time.
    pub fn code(&self) -> PathBuf {
        self.0.join("code")
    }

    pub fn app_token(&self) -> PathBuf {
        self.0.join("app-token")
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("memory.db")
    }

    pub fn settings(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// Copies of the store, taken before a migration.
    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// The runtime that hooks call. The path outlives every plugin upgrade.
    pub fn runtime(&self) -> PathBuf {
        self.0.join("bin/remem")
    }

    /// Runtimes by version, and the launcher's notes about them.
    pub fn runtimes(&self) -> PathBuf {
        self.0.join("runtimes")
    }

    pub fn lock(&self, job: &str) -> PathBuf {
        self.0.join("locks").join(job)
    }
}

pub fn user_home() -> Result<PathBuf> {
    std::env::home_dir().context("cannot tell your home folder; set HOME or REMEM_HOME")
}
