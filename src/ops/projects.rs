//! Listing, merging and excluding projects.

use anyhow::Result;
use serde::Serialize;

use super::{Caller, Remem};
use crate::{
    memory::capture::settle_topics,
    project::{Project, Whereabouts},
    refuse,
    store::{Sql, index::Scope},
    team::Share,
};

#[derive(Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub project: Project,
    /// Whether the caller is in it.
    pub current: bool,
    pub origin: Option<String>,
    pub directories: Vec<String>,
    #[serde(flatten)]
    pub counts: Counts,
    /// Projects with the same first commit, which the user may want to merge.
    pub related: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    /// Current ones.
    pub memories: usize,
    pub sessions: usize,
}

impl Remem {
    pub fn projects(&self, caller: &Caller) -> Result<Vec<Listed>> {
        let (db, here) = (&self.store, self.place_if_known(caller)?.project);
        let list = |project: Project| {
            Ok(Listed {
                current: here.as_ref() == Some(&project),
                origin: Whereabouts::of(db, &project)?.origin,
                directories: project.roots(db)?.iter().map(|root| root.to_string_lossy().into_owned()).collect(),
                counts: self.counts(project.key)?,
                related: project.relatives(db)?.into_iter().map(|other| other.name).collect(),
                project,
            })
        };
        Project::all(db)?.into_iter().map(list).collect()
    }

    pub(super) fn counts(&self, project: Scope) -> Result<Counts> {
        let memories = "SELECT count(*) FROM records WHERE project = ? AND kind != 'message' AND kind != 'summary' AND status = 'current'";
        Ok(Counts {
            memories: self.store.count(memories, [project])?,
            sessions: self.store.count("SELECT count(*) FROM sessions WHERE project = ?", [project])?,
        })
    }

    /// Returns the two projects and how many records moved.
    pub fn merge_projects(&self, source: &Caller, target: &Caller) -> Result<(Project, Project, usize)> {
        let (mut source, mut target) = (self.place(source)?, self.place(target)?);
        let (source, target) = (self.settle(&mut source)?, self.settle(&mut target)?);
        if source == target {
            refuse!("both name the project {}; there is nothing to merge", source.name);
        }
        for project in [&source, &target] {
            if Share::of(&self.store, project.key)?.is_some() {
                refuse!(
                    "{0} is shared with a team. Run `remem unshare --project {0}`, merge, and share again to see what that would upload",
                    project.name
                );
            }
        }
        let moved = self.store.write(|writer| {
            source.merge_into(writer, &target).and_then(|moved| settle_topics(writer, target.key).map(|()| moved))
        })?;
        Ok((source, target, moved))
    }

    pub fn set_excluded(&self, caller: &Caller, excluded: bool) -> Result<Project> {
        let project = self.settle(&mut self.place(caller)?)?;
        self.store.write(|writer| project.set_excluded(writer, excluded))?;
        Ok(project)
    }
}
