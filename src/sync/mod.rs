//! A member's machine and its team server. Nothing here runs in a hook or a tool call: they only [`nudge`] a job.

mod client;
pub mod code;
mod login;
pub mod memories;
mod sign_in;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::{
    client::{Client, Unreachable},
    login::Login,
    sign_in::{offer_sign_in, sign_in, sign_in_as_offered, sign_in_with_token, sign_out},
};
use crate::{
    store::Store,
    system::{
        files,
        home::Home,
        process::{leave_running, own_job},
    },
    team::{Share, outbox},
    text::time::Time,
};

/// How long teammates' changes may wait while this machine is in use, and how soon a failed sync is tried again.
const INTERVAL_MS: i64 = 30_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastSync {
    tried_at: Time,
    /// The last change in the outbox at that time.
    newest: i64,
    pub synced_at: Option<Time>,
    pub problem: Option<String>,
    /// What the user has yet to be told.
    pub notices: Vec<String>,
}

impl LastSync {
    pub fn load(home: &Home) -> Self {
        std::fs::read(home.last_sync()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn save(&self, home: &Home) -> Result<()> {
        files::write_atomically(&home.last_sync(), &serde_json::to_vec(self)?)
    }
}

/// Starts a sync in the background if one is due. Without a team it costs one look for a file.
pub fn nudge(store: &Store) {
    let is_due = || {
        let Some(login) = Login::load(store.home())?.filter(|login| login.tokens.is_some()) else { return Ok(false) };
        let last = LastSync::load(store.home());
        let has_work = outbox::newest(store)? > last.newest || !last.tried_at.is_within(INTERVAL_MS);
        anyhow::Ok(has_work && Share::all(store)?.iter().any(|share| share.team == login.team()))
    };
    if is_due().unwrap_or(false) {
        let _ = own_job("sync-quietly").and_then(|mut job| leave_running(job.current_dir("/")));
    }
}
