//! What the hooks tell an agent unasked.

use std::collections::HashSet;

use anyhow::Result;

use super::{Place, Remem, Shown};
use crate::{
    memory::workstream::Workstream,
    search::Search,
    sessions::{Session, Turn},
    store::{
        index::{Doc, Scope},
        record::{Kind, Record},
    },
    text::period::Period,
};

/// More of each than any budget has room for.
const PER_SECTION: usize = 12;
const RECALLED: usize = 3;

/// What a returning colleague needs.
#[derive(Default)]
pub struct Briefing {
    pub project: String,
    pub pinned: Vec<Shown>,
    pub preferences: Vec<Shown>,
    pub decisions: Vec<Shown>,
    /// The latest memories of the other kinds.
    pub recent: Vec<Shown>,
    pub workstreams: Vec<Workstream>,
    /// The summary of the last session on this branch, or of this one after a compaction.
    pub session: Option<Shown>,
    /// This session's latest turns, after a compaction.
    pub thread: Vec<Turn>,
}

impl Remem {
    pub fn briefing(&self, place: &Place, session: &str, is_compacted: bool) -> Result<Briefing> {
        self.store.read(|| self.gather_briefing(place, session, is_compacted))
    }

    fn gather_briefing(&self, place: &Place, session: &str, is_compacted: bool) -> Result<Briefing> {
        let (db, scopes) = (&self.store, place.scopes());
        let latest = |conditions: &[String]| {
            let mut records = Vec::new();
            for (scope, condition) in
                scopes.iter().flat_map(|scope| conditions.iter().map(move |condition| (scope, condition)))
            {
                records.extend(Record::select(
                    db,
                    &format!("project = ? AND {condition} ORDER BY updated_at DESC LIMIT {PER_SECTION}"),
                    [scope],
                )?);
            }
            records.sort_by_key(|record| std::cmp::Reverse((record.updated_at, record.key)));
            records.truncate(PER_SECTION);
            anyhow::Ok(records)
        };
        let of = |kinds: &[Kind]| {
            latest(
                &kinds
                    .iter()
                    .map(|kind| format!("kind = '{kind}' AND kind != 'message' AND status = 'current' AND NOT pinned"))
                    .collect::<Vec<_>>(),
            )
        };
        let project = place.key();
        let branch = place.workspace.as_ref().and_then(|workspace| workspace.head().branch);
        let own = self.own_session(project, session)?.filter(|_| is_compacted);
        let condition = "project = ?1 AND name != ?2 AND parent IS NULL AND (branch IS NULL OR ?3 IS NULL OR branch = ?3) ORDER BY ended_at DESC LIMIT 1";
        let last = if own.is_some() {
            own
        } else {
            Session::select(db, condition, (project, session, branch))?.pop().map(|last| last.key)
        };
        let summary = last
            .map(|key| Record::select(db, "key = ? AND status = 'current'", [Doc::new(key, 0)]))
            .transpose()?
            .unwrap_or_default();
        let pinned = Record::select(
            db,
            "key IN (SELECT key FROM records WHERE pinned AND project IN (?, 0)) ORDER BY updated_at DESC LIMIT 50",
            [project],
        )?;
        let others = of(&[Kind::Fix, Kind::Lesson, Kind::Procedure, Kind::Note])?;
        let mut briefing = Briefing {
            project: place.name(),
            workstreams: Workstream::select(
                db,
                "project = ? AND status != 'done' ORDER BY updated_at DESC LIMIT 5",
                [project],
            )?,
            thread: own.map(|key| Turn::latest(db, key, 40)).transpose()?.unwrap_or_default(),
            ..Briefing::default()
        };
        for shown in
            self.show(place, [pinned, of(&[Kind::Preference])?, of(&[Kind::Decision])?, others, summary].concat())?
        {
            match shown.record.kind {
                _ if shown.record.pinned => briefing.pinned.push(shown),
                Kind::Summary => briefing.session = Some(shown),
                Kind::Preference => briefing.preferences.push(shown),
                Kind::Decision => briefing.decisions.push(shown),
                _ => briefing.recent.push(shown),
            }
        }
        Ok(briefing)
    }

    /// The few records that clearly bear on a prompt, leaving out this session's own talk and the ids it was `given` before.
    pub fn recall(&self, place: &Place, session: &str, prompt: &str, given: &HashSet<String>) -> Result<Vec<Shown>> {
        let own = self.own_session(place.key(), session)?;
        let search = Search { scopes: &place.scopes(), kind: None, period: Period::ALWAYS, limit: RECALLED };
        let hits = self.store.read(|| search.recall(&self.store, prompt, |doc| Some(doc.group()) != own))?;
        // Weaker hits do not move up when the best were given already, and one session is not quoted twice.
        let (floor, mut sessions) = (hits.first().map_or(0.0, |best| 0.5 * best.signals.score()), HashSet::new());
        let records = hits.into_iter().filter(|hit| hit.signals.score() >= floor).map(|hit| hit.record);
        let records = records.filter(|record| record.kind.is_memory() || sessions.insert(record.key.group()));
        self.show(place, records.filter(|record| !given.contains(&record.id)).collect())
    }

    fn own_session(&self, project: Scope, name: &str) -> Result<Option<i64>> {
        Ok(Session::select(&self.store, "name = ? AND +project = ?", (name, project))?.pop().map(|session| session.key))
    }
}
