//! Storing entries. Each gets an id that depends only on its source, so an import can be repeated or resumed.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Entry;
use crate::{
    memory::{
        anchor,
        capture::{make_current, settle_topic, twin_of},
        govern::Action,
        revision::{has_said, revise},
        workstream::Workstream,
    },
    project::{Project, Whereabouts},
    sessions::Session,
    store::{
        Store, Writer, id,
        index::{Doc, Scope},
        record::{GLOBAL, Kind, Record, is_forgotten},
    },
    system::error::Refused,
    text::{one_line, redact::redact, terms::Terms, time::Time},
};

/// Bounds memory, and how long other writers wait for the lock.
const BATCH_BYTES: usize = 6 << 20;
/// An id shorter than this is someone's row number, which another file would use again.
const SHORTEST_ID: usize = 11;
const PROBLEMS_NAMED: usize = 50;

/// Finds the project for an entry's `project` and `project_at`. A [`Refused`] error skips the entry.
pub type Projects<'a> = dyn FnMut(Option<&str>, Option<&Whereabouts>) -> Result<Project> + 'a;

#[derive(Debug, Default, Serialize)]
pub struct ImportReport {
    pub memories: usize,
    pub messages: usize,
    pub updated: usize,
    pub already_stored: usize,
    pub forgotten: usize,
    pub skipped: usize,
    /// Each project that the source names, and the one of ours that it went to.
    pub projects: std::collections::BTreeMap<String, String>,
    pub dry_run: bool,
    /// Why the first of the skipped ones were skipped.
    pub problems: Vec<String>,
}

pub struct Importer<'a> {
    store: &'a Store,
    find_project: &'a mut Projects<'a>,
    projects: FxHashMap<(Option<String>, Option<Whereabouts>), Result<Project, String>>,
    /// How often each message was seen, since a session may say "ok" twice.
    repeats: FxHashMap<String, u32>,
    batch: Vec<(Entry, Terms)>,
    batch_bytes: usize,
    report: ImportReport,
}

impl<'a> Importer<'a> {
    pub fn new(store: &'a Store, find_project: &'a mut Projects<'a>) -> Self {
        Self {
            store,
            find_project,
            projects: FxHashMap::default(),
            repeats: FxHashMap::default(),
            batch: Vec::new(),
            batch_bytes: 0,
            report: ImportReport::default(),
        }
    }

    /// A bad entry is reported under `place` and skipped. Only a failing store is an error.
    pub fn add(&mut self, place: impl FnOnce() -> String, entry: Result<Entry>) -> Result<()> {
        let entry = match entry.and_then(|mut entry| entry.clean().map(|()| entry)) {
            Ok(entry) => self.place(entry)?,
            Err(error) => Err(format!("{error:#}")),
        };
        match entry {
            Ok(entry) => {
                self.batch_bytes += entry.record.text.len() + 200;
                let terms = entry.record.terms();
                self.batch.push((entry, terms));
            }
            Err(problem) => {
                self.report.skipped += 1;
                self.report
                    .problems
                    .extend((self.report.skipped <= PROBLEMS_NAMED).then(|| format!("{}: {problem}", place())));
            }
        }
        if self.batch_bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<ImportReport> {
        self.flush()?;
        Ok(self.report)
    }

    /// Gives the entry its project and its id.
    fn place(&mut self, mut entry: Entry) -> Result<Result<Entry, String>> {
        let key = (entry.project.take(), entry.project_at.take());
        if !entry.global && !self.projects.contains_key(&key) {
            let found = match (self.find_project)(key.0.as_deref(), key.1.as_ref()) {
                Err(error) if error.is::<Refused>() => Err(error.to_string()),
                found => Ok(found?),
            };
            self.report.projects.extend(
                key.0
                    .as_deref()
                    .map(|theirs| one_line(&redact(theirs), 200))
                    .zip(found.as_ref().ok().map(|ours| ours.name.clone())),
            );
            self.projects.insert(key.clone(), found);
        }
        let (scope, project_id) = match self.projects.get(&key).filter(|_| !entry.global) {
            None => (GLOBAL, ""),
            Some(Ok(project)) => (project.key, project.id.as_str()),
            Some(Err(problem)) => return Ok(Err(problem.clone())),
        };
        let record = &mut entry.record;
        record.project = scope;
        if record.id.len() < SHORTEST_ID || !id::is_valid(&record.id) {
            let given = std::mem::take(&mut record.id);
            record.reference =
                record.reference.take().or(crate::memory::clean_label("id", Some(&given)).ok().flatten());
            let [session, reference, speaker, title, topic] =
                [&entry.session, &record.reference, &record.speaker, &record.title, &record.topic]
                    .map(|part| part.as_deref().unwrap_or(""));
            record.id = id::derived(&[
                project_id,
                session,
                reference,
                speaker,
                title,
                topic,
                &record.created_at.0.to_string(),
                &record.text,
            ]);
            if entry.session.is_some() && record.reference.is_none() {
                let repeat = self.repeats.entry(record.id.clone()).and_modify(|count| *count += 1).or_default();
                record.id = id::derived(&[&record.id, &repeat.to_string()]);
            }
        }
        Ok(Ok(entry))
    }

    fn flush(&mut self) -> Result<()> {
        let (batch, report) = (std::mem::take(&mut self.batch), &mut self.report);
        self.batch_bytes = 0;
        self.store.write(|writer| {
            let mut sessions = Sessions::default();
            batch.into_iter().try_for_each(|(entry, terms)| store(writer, entry, &terms, &mut sessions, report))?;
            sessions.0.values().try_for_each(|(session, _)| session.save(writer).map(drop))
        })
    }
}

fn store(
    writer: &mut Writer,
    mut entry: Entry,
    terms: &Terms,
    sessions: &mut Sessions,
    report: &mut ImportReport,
) -> Result<()> {
    if let Some(workstream) = entry.workstream_state {
        let is_newer = Workstream::named(writer, entry.record.project, &workstream.name)?
            .is_none_or(|stored| stored.updated_at < workstream.updated_at);
        return if is_newer { Workstream { project: entry.record.project, ..workstream }.save(writer) } else { Ok(()) };
    }
    let is_exported = entry.record.updated_at != Time::default();
    if let Some(stored) = Record::with_id(writer, &entry.record.id)? {
        *if (entry.is_file && revert(writer, &stored)?)
            || (!entry.is_file && update(writer, &stored, entry.record, is_exported)?)
        {
            &mut report.updated
        } else {
            &mut report.already_stored
        } += 1;
        return Ok(());
    } else if is_forgotten(writer, &entry.record.id)? {
        report.forgotten += 1;
        return Ok(());
    } else if entry.session.is_none()
        && entry.record.reference.is_none()
        && !is_exported
        && twin_of(writer, &entry.record)?.is_some()
    {
        report.already_stored += 1;
        return Ok(());
    }
    if entry.record.created_at == Time::default() {
        entry.record.created_at = if is_exported { entry.record.updated_at } else { Time::now() };
    }
    entry.record.updated_at = entry.record.updated_at.max(entry.record.created_at);
    if entry.session.is_some() {
        entry.record.key = sessions.next_key(writer, &entry)?;
        if let Some(summary) =
            (entry.record.kind == Kind::Summary).then(|| Record::at(writer, entry.record.key)).transpose()?.flatten()
        {
            writer.delete(&summary)?;
        }
        report.messages += 1;
    } else {
        entry.record.key = writer.next_key(0)?;
        let status = entry.record.status;
        // A file that now says "superseded" takes its earlier version out of recall with it.
        if entry.is_file {
            make_current(writer, &mut entry.record, Vec::new())?;
            entry.record.status = status;
        } else {
            settle_topic(writer, &mut entry.record)?;
        }
        report.memories += 1;
    }
    writer.insert_with(&entry.record, terms)?;
    anchor::add(writer, entry.record.key, &entry.files)?;
    entry.history.iter().try_for_each(|revision| revision.insert(writer, entry.record.key))
}

/// A file has gone back to an earlier version, unless it was something other than that file which replaced it.
fn revert(writer: &mut Writer, stored: &Record) -> Result<bool> {
    let successor = stored.superseded_by.as_ref().map(|id| Record::with_id(writer, id)).transpose()?.flatten();
    let is_reverted = successor.is_some_and(|successor| successor.reference == stored.reference);
    is_reverted.then(|| Action::Restore.apply(writer, stored)).transpose().map(|done| done.is_some())
}

/// A stored memory takes what its edited export says, unless it has said that before and moved on.
fn update(writer: &mut Writer, stored: &Record, given: Record, is_exported: bool) -> Result<bool> {
    let (kind, topic) = if is_exported { (given.kind, given.topic) } else { (stored.kind, stored.topic.clone()) };
    let mut new = Record {
        kind,
        topic,
        title: given.title,
        text: given.text,
        updated_at: stored.updated_at.next(),
        ..stored.clone()
    };
    let is_news = stored.kind.is_memory() && kind.is_memory() && !has_said(writer, stored, &new)?;
    is_news.then(|| revise(writer, stored, &mut new)).transpose().map(|done| done.is_some())
}

/// The sessions that one batch adds to, each with its next free key.
#[derive(Default)]
struct Sessions(FxHashMap<(Scope, String, String), (Session, Doc)>);

impl Sessions {
    fn next_key(&mut self, writer: &Writer, entry: &Entry) -> Result<Doc> {
        let Record { project, created_at, updated_at, .. } = entry.record;
        let (host, name) = (entry.record.host.clone().unwrap_or_default(), entry.session.clone().unwrap_or_default());
        let (session, next) = match self.0.entry((project, host.clone(), name.clone())) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(place) => {
                let parent = entry.parent_session.clone();
                let session = Session {
                    project,
                    host,
                    name,
                    parent,
                    started_at: created_at,
                    ended_at: updated_at,
                    ..Session::default()
                };
                let next = writer.next_key(session.save(writer)?)?;
                place.insert((session, next))
            }
        };
        (session.started_at, session.ended_at) = (session.started_at.min(created_at), session.ended_at.max(updated_at));
        session.branch = entry.record.branch.clone().or(session.branch.take());
        Ok(if entry.record.kind == Kind::Summary {
            Doc::new(next.group(), 0)
        } else {
            std::mem::replace(next, Doc(next.0 + 1))
        })
    }
}
