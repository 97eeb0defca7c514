//! What is stored, and where.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Caller, Remem, doctor::Diagnosis, projects::Counts};
use crate::{
    project::Project,
    store::{Sql, record::GLOBAL},
    system::VERSION,
};

#[derive(Debug, Serialize)]
pub struct Status {
    pub version: &'static str,
    pub store: PathBuf,
    pub store_bytes: u64,
    pub projects: usize,
    /// Memories, messages and summaries, in all projects.
    pub records: usize,
    pub global_memories: usize,
    pub project: String,
    pub excluded: bool,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

impl Remem {
    pub fn status(&self, caller: &Caller) -> Result<Status> {
        let place = self.place_if_known(caller)?;
        Ok(Status {
            version: VERSION,
            diagnosis: Diagnosis::of(self.home(), caller.directory.as_deref(), false),
            store: self.home().store(),
            store_bytes: self.home().store().metadata()?.len(),
            projects: Project::all(&self.store)?.len(),
            records: self.store.count("SELECT sum(docs) FROM index_totals", [])?,
            global_memories: self.counts(GLOBAL)?.memories,
            project: place.name(),
            excluded: self.is_excluded(&place)?,
            counts: place.project.map(|project| self.counts(project.key)).transpose()?.unwrap_or_default(),
        })
    }
}
