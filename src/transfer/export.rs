//! Records as entries, with all that importing them again needs.

use anyhow::Result;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

use super::Entry;
use crate::{
    memory::{anchor::Anchor, revision::Revision, workstream::Workstream},
    project::{Project, Whereabouts},
    sessions::Session,
    store::{
        index::{Doc, Scope},
        record::{GLOBAL, Record},
    },
};

/// Visits the records of one project, or of all: memories first, then each session in order.
pub fn each_entry(db: &Connection, project: Option<Scope>, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let described =
        Project::all(db)?.into_iter().map(|project| Ok((project.key, (Whereabouts::of(db, &project)?, project.name))));
    let projects: FxHashMap<Scope, (Whereabouts, String)> = described.collect::<Result<_>>()?;
    let (mut after, mut session) = (Doc(-1), None::<Session>);
    loop {
        let page =
            Record::select(db, "key > ?1 AND (?2 IS NULL OR project = ?2) ORDER BY key LIMIT 1000", (after, project))?;
        let Some(last) = page.last() else { break };
        after = last.key;
        for record in page {
            if session.as_ref().map_or(0, |session| session.key) != record.key.group() {
                session = Session::at(db, record.key.group())?;
            }
            let (project_at, project) = projects.get(&record.project).cloned().unzip();
            visit(Entry {
                project,
                project_at,
                global: record.project == GLOBAL,
                session: session.as_ref().map(|session| session.name.clone()),
                parent_session: session.as_ref().and_then(|session| session.parent.clone()),
                files: Anchor::all(db, record.key)?,
                history: Revision::all(db, record.key)?,
                record,
                ..Entry::default()
            })?;
        }
    }
    let order = "ORDER BY (SELECT id FROM projects WHERE key = project), name";
    for workstream in Workstream::select(db, &format!("?1 IS NULL OR project = ?1 {order}"), [project])? {
        let (project_at, project) = projects.get(&workstream.project).cloned().unzip();
        let record = Record { text: workstream.name.clone(), ..Record::default() };
        visit(Entry { record, project, project_at, workstream_state: Some(workstream), ..Entry::default() })?;
    }
    Ok(())
}
