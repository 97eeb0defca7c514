//! What each session was given, and which transcripts still wait to be read.
//!
//! These are plain files, so that a hook never needs the store's write lock to inject. They hold ids and paths, never text.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    store::id,
    system::{files, home::Home},
    text::time::Time,
};

const KEPT_DAYS: i64 = 180;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Injection {
    pub at: Time,
    /// Names what was said, so that a hook that is installed twice says it once.
    pub digest: String,
    pub ids: Vec<String>,
    /// Whether the agent's context started afresh here, as after a compaction.
    pub is_fresh: bool,
}

/// One session's injections, locked while this is held.
pub struct Injections {
    file: File,
    pub past: Vec<Injection>,
}

impl Injections {
    pub fn open(home: &Home, session: &str) -> Result<Self> {
        let file = files::open_private(&log_of(home, session))?;
        file.lock()?;
        Ok(Self { past: parse(&io::read_to_string(&file)?), file })
    }

    /// The ids that are still in the agent's context.
    pub fn given(&self) -> HashSet<String> {
        let since = self.past.iter().rposition(|injection| injection.is_fresh).unwrap_or(0);
        self.past[since..].iter().flat_map(|injection| injection.ids.clone()).collect()
    }

    pub fn add(&mut self, injection: &Injection) -> Result<()> {
        Ok(self.file.write_all((serde_json::to_string(injection)? + "\n").as_bytes())?)
    }
}

fn log_of(home: &Home, session: &str) -> PathBuf {
    home.hook_state().join("sessions").join(id::derived(&[session]))
}

pub fn given_to(home: &Home, session: &str) -> Vec<Injection> {
    parse(&fs::read_to_string(log_of(home, session)).unwrap_or_default())
}

fn parse(text: &str) -> Vec<Injection> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Every id that a recent session was given.
pub fn ever_given(home: &Home) -> HashSet<String> {
    let logs = files::entries(&home.hook_state().join("sessions")).filter_map(|path| fs::read_to_string(path).ok());
    logs.flat_map(|log| parse(&log)).flat_map(|injection| injection.ids).collect()
}

pub fn prune(home: &Home) {
    let is_old =
        |path: &PathBuf| Time::modified(path).is_some_and(|time| time.0 < Time::now().0 - KEPT_DAYS * Time::DAY);
    files::entries(&home.hook_state().join("sessions")).filter(is_old).for_each(|path| drop(fs::remove_file(path)));
}

/// A note that a transcript has more to read. It stays until that is done, whatever becomes of the hook that left it.
pub struct Pending(PathBuf);

impl Pending {
    pub fn leave(home: &Home, transcript: &Path, source: &impl Serialize) -> Result<Self> {
        let path = home.hook_state().join("pending").join(id::derived(&[&transcript.to_string_lossy()]));
        let mut file = files::open_private(&path)?;
        if file.metadata()?.len() == 0 {
            file.write_all((serde_json::to_string(source)? + "\n").as_bytes())?;
        }
        Ok(Self(path))
    }

    pub fn all<T: DeserializeOwned>(home: &Home) -> impl Iterator<Item = (Self, T)> + use<T> {
        files::entries(&home.hook_state().join("pending")).filter_map(|path| {
            let source = serde_json::from_str(fs::read_to_string(&path).ok()?.lines().next()?).ok()?;
            Some((Self(path), source))
        })
    }

    pub fn clear(self) {
        let _ = fs::remove_file(self.0);
    }
}
