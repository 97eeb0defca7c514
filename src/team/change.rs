//! One entry of a workspace's ledger, and applying it to a store.

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Share, merge::merge, outbox};
use crate::{
    memory::{
        anchor::{self, Anchor},
        capture::hand_over,
        govern::Action,
        revision::Revision,
        workstream::Workstream,
    },
    refuse,
    store::{
        Sql, Writer, id,
        index::Scope,
        record::{Record, Status, is_forgotten},
    },
    transfer::Entry,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The project exists.
    Project,
    Memory(Box<Entry>),
    Forgotten(String),
    /// Of callers on the server. Those of a member's machine stay there.
    Workstream(Workstream),
}

impl Change {
    /// The ledger keeps one change for each key. So forgetting a memory overwrites all that it said.
    pub fn key(&self, project: &str) -> String {
        match self {
            Self::Project => format!("project {project}"),
            Self::Memory(memory) => memory.record.id.to_lowercase(),
            Self::Forgotten(id) => id.to_lowercase(),
            Self::Workstream(workstream) => format!("workstream {project} {}", workstream.name.to_ascii_lowercase()),
        }
    }
}

/// All of a memory that ever leaves its machine. A field that is not named here does not.
fn shareable(memory: Record, files: Vec<Anchor>, history: Vec<Revision>) -> Entry {
    let Record { id, kind, status, superseded_by, created_at, updated_at, title, topic, text, .. } = memory;
    let Record { restated_at, workstream, host, branch, commit, author, editor, .. } = memory;
    #[rustfmt::skip]
    let record = Record {
        id, kind, status, superseded_by, created_at, updated_at, title, topic, text,
        restated_at, workstream, host, branch, commit, author, editor,
        ..Record::default()
    };
    Entry { record, files, history, ..Entry::default() }
}

pub fn shared_state(db: &Connection, memory: &Record) -> Result<Entry> {
    Ok(shareable(memory.clone(), Anchor::all(db, memory.key)?, Revision::all(db, memory.key)?))
}

/// A memory from another machine, after the checks of any other way in.
pub fn checked(state: Entry) -> Result<Entry> {
    if !state.record.kind.is_memory() || !id::is_valid(&state.record.id) {
        refuse!("only memories are shared, each with its id");
    }
    let mut state = shareable(state.record, state.files, state.history);
    state.clean()?;
    Ok(state)
}

/// What applying changes did.
#[derive(Default)]
pub struct Applied {
    /// Memories that are new here, or differ in more than their author.
    pub changed: usize,
    pub forgotten: usize,
}

/// Applies the ledger's changes of one project, and touches nothing outside it, whatever they say. The caller scrubs the store.
pub fn apply(writer: &mut Writer, share: &Share, changes: impl IntoIterator<Item = Change>) -> Result<Applied> {
    let (project, mut applied, mut heirs) = (share.project, Applied::default(), Vec::new());
    let is_ours = |stored: &Record| stored.project == project && stored.kind.is_memory();
    writer.is_replaying = true;
    for change in changes {
        match change {
            Change::Project => {}
            Change::Workstream(workstream) => Workstream { project, ..workstream }.save(writer)?,
            Change::Forgotten(id) => match Record::with_id(writer, &id)? {
                None => writer.bury(&id)?,
                Some(stored) if is_ours(&stored) => {
                    Action::Forget.apply(writer, &stored)?;
                    writer.run("DELETE FROM outbox WHERE id = ?", [id])?;
                    applied.forgotten += 1;
                }
                Some(_) => {}
            },
            Change::Memory(theirs) => match Record::with_id(writer, &theirs.record.id)? {
                None if is_forgotten(writer, &theirs.record.id)? => {
                    // The team missed it: the project was not shared then, or the server was restored since.
                    if theirs.record.author.as_ref() == Some(&share.member.name) {
                        outbox::add(writer, project, &theirs.record.id)?;
                    }
                }
                None => {
                    insert(writer, project, *theirs)?;
                    applied.changed += 1;
                }
                Some(stored) if is_ours(&stored) => {
                    let ours = shared_state(writer, &stored)?;
                    let merged = merge(*theirs, &ours);
                    let Record { status, updated_at, superseded_by, .. } = &merged.record;
                    applied.changed += usize::from((*status, *updated_at) != (stored.status, stored.updated_at));
                    heirs.extend(superseded_by.clone().filter(|_| stored.pinned));
                    update(writer, &stored, &ours, merged)?;
                }
                Some(_) => {}
            },
        }
    }
    writer.is_replaying = false;
    // A pin passes to the replacement, which may come after what it replaces.
    let pin = "UPDATE records SET pinned = 1 WHERE id = ? AND project = ? AND status = 'current'";
    heirs.iter().try_for_each(|heir| writer.run(pin, (heir, project)).map(drop))?;
    Ok(applied)
}

pub(super) fn insert(writer: &mut Writer, project: Scope, state: Entry) -> Result<()> {
    let memory = Record { key: writer.next_key(0)?, project, ..state.record };
    writer.insert(&memory)?;
    anchor::add(writer, memory.key, &state.files)?;
    state.history.iter().try_for_each(|revision| revision.insert(writer, memory.key))?;
    memory.superseded_by.iter().try_for_each(|successor| hand_over(writer, &memory.id, successor))
}

/// `before` is the shared state of `stored`.
pub(super) fn update(writer: &mut Writer, stored: &Record, before: &Entry, after: Entry) -> Result<()> {
    if (&before.record, &before.files, &before.history) == (&after.record, &after.files, &after.history) {
        return Ok(());
    }
    let Record { key, project, .. } = *stored;
    let pinned = stored.pinned && after.record.status == Status::Current;
    let memory = Record { key, project, pinned, reference: stored.reference.clone(), ..after.record };
    writer.update(stored, &memory)?;
    if before.files != after.files {
        anchor::replace(writer, key, &after.files)?;
    }
    if before.history != after.history {
        writer.run("DELETE FROM revisions WHERE record = ?", [key])?;
        after.history.iter().try_for_each(|revision| revision.insert(writer, key))?;
    }
    memory.superseded_by.iter().try_for_each(|successor| hand_over(writer, &memory.id, successor))
}
