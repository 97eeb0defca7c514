//! When each hook last ran and last failed. Hooks are silent, so this is how doctor knows.
//!
//! These are plain files, since they must be writable when the store is not.

use std::{fs, path::PathBuf, time::SystemTime};

use anyhow::Result;

use crate::{
    system::{files, home::Home, host::Host},
    text::{one_line, redact::redact, time::Time},
};

/// The last time that something was captured, beside the events.
pub const CAPTURE: &str = "capture";

pub struct Pulse(PathBuf);

impl Pulse {
    pub fn of(home: &Home, host: Host, what: impl std::fmt::Display) -> Self {
        Self(home.hook_state().join(format!("{host}-{what}")))
    }

    pub fn beat(&self) -> Result<()> {
        Ok(files::open_private(&self.0)?.set_modified(SystemTime::now())?)
    }

    pub fn fail(&self, error: &str) -> Result<()> {
        files::write_atomically(&self.0.with_extension("error"), one_line(&redact(error), 600).as_bytes())
    }

    /// The last success.
    pub fn last(&self) -> Option<Time> {
        Time::modified(&self.0)
    }

    pub fn last_error(&self) -> Option<(Time, String)> {
        let path = self.0.with_extension("error");
        Time::modified(&path).zip(fs::read_to_string(&path).ok())
    }
}
