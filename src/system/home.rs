//! Every path under `REMEM_HOME`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::variable;

const DEFAULT: &str = ".local/share/remem";

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
    /// Where the settings and models are. A server's replicas use the server's.
    shared: PathBuf,
}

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
        Ok(Self::at(root))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { shared: root.clone(), root }
    }

    /// A store and indexes of their own, in `folder`.
    pub fn within(&self, folder: impl AsRef<Path>) -> Self {
        Self { root: self.root.join(folder), shared: self.shared.clone() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_default(&self) -> bool {
        user_home().is_ok_and(|home| home.join(DEFAULT) == self.root)
    }

    /// The hosts' files as they were before we added to them.
    pub fn config_backups(&self) -> PathBuf {
        self.root.join("config-backups")
    }

    /// What hooks note between runs.
    pub fn hook_state(&self) -> PathBuf {
        self.root.join("hooks")
    }

    pub fn models(&self) -> PathBuf {
        self.shared.join("models")
    }

    /// The code indexes, which can be deleted at any time.
    pub fn code(&self) -> PathBuf {
        self.root.join("code")
    }

    pub fn app_token(&self) -> PathBuf {
        self.root.join("app-token")
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("memory.db")
    }

    pub fn settings(&self) -> PathBuf {
        self.shared.join("config.toml")
    }

    /// Copies of the store, taken before a migration.
    pub fn backups(&self) -> PathBuf {
        self.root.join("backups")
    }

    /// The runtime that hooks call. The path outlives every plugin upgrade.
    pub fn runtime(&self) -> PathBuf {
        self.root.join("bin/remem")
    }

    /// Runtimes by version, and the launcher's notes about them.
    pub fn runtimes(&self) -> PathBuf {
        self.root.join("runtimes")
    }

    /// The team server that this machine is signed in to, and its tokens.
    pub fn login(&self) -> PathBuf {
        self.root.join("team/login.json")
    }

    /// How the last sync went.
    pub fn last_sync(&self) -> PathBuf {
        self.root.join("team/last-sync.json")
    }

    /// Written when a hook offers a sign-in that is not taken up.
    pub fn declined_sign_in(&self) -> PathBuf {
        self.root.join("team/declined")
    }

    /// All that a team server without PostgreSQL must not lose.
    pub fn ledger(&self) -> PathBuf {
        self.root.join("server/ledger.db")
    }

    /// A team server's searchable copies of the ledger, which can be deleted while it is stopped.
    pub fn replicas(&self) -> PathBuf {
        self.root.join("server/replicas")
    }

    pub fn lock(&self, job: &str) -> PathBuf {
        self.root.join("locks").join(job)
    }
}

pub fn user_home() -> Result<PathBuf> {
    std::env::home_dir().context("cannot tell your home folder; set HOME or REMEM_HOME")
}
