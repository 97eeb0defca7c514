//! Fetching the models and working off the backlog: at once on request, or gently in the background.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::Remem;
use crate::{
    meaning::{Embedder, backlog, model::Model},
    refuse,
    system::{download, files::Lock, process::cores, settings::Settings},
};

/// The background job rests this many times as long as it works, so it takes a quarter of one core.
const REST: u32 = 3;
const LONGEST_JOB: Duration = Duration::from_secs(3600);

impl Remem {
    /// Returns how many records got a vector. `progress` hears how many of how many are done.
    pub fn embed(&self, progress: impl Fn(u64, u64)) -> Result<usize> {
        let home = self.home();
        if !Settings::load(home)?.semantic_search {
            refuse!("semantic_search is off in {}; remove that line first", home.settings().display());
        }
        Model::Embedder.fetch(home).context("cannot get the model; search goes on by words alone")?;
        if !download::offline() {
            Model::Reranker.fetch(home).context("cannot get the model for thorough search")?;
        }
        let embedder = Embedder::get(home)?.context("the model changed on disk just now; run this again")?;
        // The background job gives way once it sees this lock.
        let _first = Lock::wait(&home.lock("embed-now"))?;
        let _alone = Lock::wait(&home.lock("embed"))?;
        let (waiting, mut done) = (backlog::waiting(&self.store)?, 0);
        for keys in waiting.chunks(128) {
            backlog::embed(&self.store, embedder, keys, cores())?;
            done += keys.len();
            progress(done as u64, waiting.len() as u64);
        }
        Ok(done)
    }

    pub fn fetch_due_models(&self) -> Result<()> {
        let mut models = [Model::Embedder, Model::Reranker].into_iter();
        models.try_for_each(|model| if model.is_due(self.home()) { model.fetch(self.home()) } else { Ok(()) })
    }

    /// Of all the servers on a machine, one does this at a time. Returns whether nothing is left that it could do.
    pub fn embed_gently(&self) -> Result<bool> {
        let home = self.home();
        let Some(_alone) = Lock::attempt(&home.lock("embed"))? else { return Ok(false) };
        let began = Instant::now();
        loop {
            // A failed download is noted and tried again later; the other model may be there.
            let _ = self.fetch_due_models();
            let waiting = backlog::waiting(&self.store)?;
            let Some(embedder) = (if waiting.is_empty() { None } else { Embedder::get(home)? }) else {
                return Ok(true);
            };
            // Looking again now and then puts a new memory ahead of old messages.
            for keys in waiting.chunks(8).take(32) {
                if began.elapsed() > LONGEST_JOB || Lock::attempt(&home.lock("embed-now"))?.is_none() {
                    return Ok(false);
                }
                let started = Instant::now();
                backlog::embed(&self.store, embedder, keys, 1)?;
                thread::sleep(started.elapsed().min(Duration::from_secs(1)) * REST);
            }
        }
    }
}
