//! What a server does unasked: following the ledger, so that a forget reaches even an idle replica; embedding; tidying.

use std::{collections::HashMap, thread, time::Duration};

use anyhow::Result;

use super::{Failure, Server, Shared};
use crate::{ledger::workspaces::Workspace, meaning::model::Model, ops::Remem, system::settings::Settings};

pub fn start(server: &Shared) -> Result<()> {
    every(server, Duration::from_secs(2), |server| {
        let follow = |workspace: &Workspace| {
            server.replicas.with(workspace, |replica| {
                replica.catch_up(&server.ledger, workspace.head).and_then(|()| replica.scrub(&server.ledger))
            })
        };
        server.ledger.read(Workspace::all)?.iter().map(follow).fold(server.replicas.sweep(&server.ledger), Result::and)
    })?;
    let mut embedded = HashMap::new();
    every(server, Duration::from_secs(2), move |server| {
        for workspace in server.ledger.read(Workspace::all)? {
            let (home, cursor) =
                server.replicas.with(&workspace, |replica| Ok((replica.home.clone(), replica.cursor())))?;
            let is_due = [Model::Embedder, Model::Reranker].iter().any(|model| model.is_due(&home));
            let is_behind = embedded.get(home.root()) != Some(&cursor) && Model::Embedder.is_on_disk(&home);
            if Settings::load(&home)?.semantic_search && (is_due || is_behind) && Remem::open(&home)?.embed_gently()? {
                embedded.insert(home.root().to_owned(), cursor);
            }
        }
        Ok(())
    })?;
    every(server, Duration::from_secs(6 * 3600), |server| server.ledger.tidy())
}

fn every(server: &Shared, pause: Duration, mut job: impl FnMut(&Server) -> Result<()> + Send + 'static) -> Result<()> {
    let server = server.clone();
    thread::Builder::new().spawn(move || {
        loop {
            // Turning a fault into a failure logs it.
            let _ = job(&server).map_err(Failure::from);
            thread::sleep(pause);
        }
    })?;
    Ok(())
}
