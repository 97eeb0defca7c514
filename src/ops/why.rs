//! The memories and sessions behind a file.

use anyhow::Result;
use serde::Serialize;

use super::{Caller, Place, Remem, Shown};
use crate::store::{Sql, index::Doc, record::Record};

/// The records about the file or folder `?1`.
const ANCHORED: &str = "SELECT record FROM anchors WHERE path >= ?1 AND path < ?1 || char(1114111) AND (?1 IN ('', path) OR substr(path, length(?1) + 1, 1) = '/')";

#[derive(Debug, Serialize)]
pub struct Reasons {
    pub path: String,
    pub memories: Vec<Shown>,
    /// The summaries of the sessions that changed it.
    pub sessions: Vec<Shown>,
}

impl Remem {
    pub fn why(&self, caller: &Caller, path: &str) -> Result<Reasons> {
        let place = self.place(caller)?;
        let path = place.workspace.as_ref().map_or(path.to_owned(), |workspace| workspace.relative(path));
        let touched: Vec<Doc> =
            self.store.column(&format!("{ANCHORED} AND record >= ?2 ORDER BY record DESC"), (&path, Doc::POSITIONS))?;
        let (mut sessions, mut summaries) = (touched.iter().map(|doc| doc.group()).collect::<Vec<_>>(), Vec::new());
        sessions.dedup();
        for session in sessions {
            let condition = "key = ? AND project = ? AND status = 'current'";
            summaries.extend(Record::select(
                &self.store,
                condition,
                (Doc::new(session, 0), place.project.as_ref().map(|project| project.key)),
            )?);
        }
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.updated_at));
        summaries.truncate(20);
        Ok(Reasons { memories: self.memories_about(&place, &path, 50)?, sessions: self.show(&place, summaries)?, path })
    }

    pub(super) fn memories_about(&self, place: &Place, path: &str, limit: usize) -> Result<Vec<Shown>> {
        let condition = format!(
            "key IN ({ANCHORED} AND record < ?2) AND +project = ?3 AND status = 'current' ORDER BY kind != 'decision', updated_at DESC LIMIT {limit}"
        );
        self.show(
            place,
            Record::select(
                &self.store,
                &condition,
                (path, Doc::POSITIONS, place.project.as_ref().map(|project| project.key)),
            )?,
        )
    }
}
