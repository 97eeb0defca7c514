//! A record with the cautions that go with it wherever it is shown.

use anyhow::Result;
use serde::Serialize;

use super::{Place, Remem};
use crate::{
    memory::anchor::{Anchor, Drift},
    project::Project,
    store::record::{GLOBAL, Record},
};

#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub record: Record,
    /// Its project's name, or "global".
    pub project: String,
    /// Whether that is not the caller's project.
    #[serde(skip)]
    pub is_elsewhere: bool,
    /// Whether it was made on a branch that the caller's checkout has not merged.
    pub unmerged: bool,
    /// Its files that are no longer as they were.
    pub stale: Vec<StaleFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StaleFile {
    pub path: String,
    pub drift: Drift,
}

impl Remem {
    pub fn show(&self, place: &Place, records: Vec<Record>) -> Result<Vec<Shown>> {
        let here = place.project.as_ref().map(|project| project.key);
        let branches =
            records.iter().filter(|record| Some(record.project) == here).filter_map(|record| record.branch.as_deref());
        let unmerged = place.workspace.as_ref().map(|workspace| workspace.unmerged(branches)).unwrap_or_default();
        let show =
            |record: Record| {
                let is_here = Some(record.project) == here;
                let project = match record.project {
                    GLOBAL => "global".to_owned(),
                    _ if is_here => place.name(),
                    other => Project::at(&self.store, other)?.map(|project| project.name).unwrap_or_default(),
                };
                let mut stale = Vec::new();
                if let Some(workspace) = place.workspace.as_ref().filter(|_| is_here && record.kind.is_memory()) {
                    let anchors = Anchor::all(&self.store, record.key)?.into_iter();
                    stale.extend(anchors.filter_map(|anchor| {
                        Some(StaleFile { drift: anchor.drift(&workspace.root)?, path: anchor.path })
                    }));
                }
                let unmerged = is_here && record.branch.as_ref().is_some_and(|branch| unmerged.contains(branch));
                Ok(Shown { record, project, is_elsewhere: !is_here, unmerged, stale })
            };
        records.into_iter().map(show).collect()
    }
}
