//! Keeping models, vectors and shared memories up to date while the server runs.
//!
//! The work is a child process, so that its memory and its low priority are not the server's. It holds a pipe from
//! the server and ends when that closes, however the server ends.

use std::{
    process::Stdio,
    sync::mpsc::{self, RecvTimeoutError, SyncSender},
    thread,
    time::Duration,
};

use crate::{
    meaning::model::Model,
    ops::Remem,
    system::{files, home::Home, process::own_job, settings::Settings},
};

/// Lets a burst of calls finish, and a session that ends at once cost nothing.
const DELAY: Duration = Duration::from_secs(1);
/// Hooks add records without telling the server.
const POLL: Duration = Duration::from_secs(60);

pub struct Background(SyncSender<()>);

impl Background {
    pub fn start() -> Self {
        let (sender, nudges) = mpsc::sync_channel(1);
        let _ = thread::Builder::new().spawn(move || {
            let mut seen = None;
            loop {
                thread::sleep(DELAY);
                let Ok(home) = Home::locate() else { return };
                if home.login().exists() {
                    Remem::open(&home).iter().for_each(Remem::nudge);
                }
                let log = || {
                    Some(files::stamp(&home.store().with_extension("db-wal")).or_else(|| files::stamp(&home.store())))
                };
                let has_work = || {
                    [Model::Embedder, Model::Reranker].iter().any(|model| model.is_due(&home))
                        || (log() != seen && Model::Embedder.is_on_disk(&home))
                };
                if Settings::load(&home).unwrap_or_default().semantic_search && has_work() {
                    seen = log();
                    let _ = run_job();
                }
                if nudges.recv_timeout(POLL) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        });
        Self(sender)
    }

    pub fn nudge(&self) {
        let _ = self.0.try_send(());
    }
}

fn run_job() -> std::io::Result<()> {
    let mut job = own_job("embed-gently")?.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // Waiting would close the pipe if it were left in `job`.
    let _lifeline = job.stdin.take();
    job.wait().map(drop)
}
