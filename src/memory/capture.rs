//! Saving a memory, and what that does to the ones before it.

use anyhow::Result;
use serde::Serialize;

use super::anchor::{self, Anchor};
use crate::{
    refuse,
    store::{
        Sql, Writer,
        index::Scope,
        record::{Kind, Record, Status},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Saved,
    AlreadySaved,
    CurrentAgain,
}

#[derive(Debug, Serialize)]
pub struct Captured {
    #[serde(flatten)]
    pub memory: Record,
    pub outcome: Outcome,
    pub replaced: Vec<Record>,
}

/// Makes `new` current, in place of the memories with its topic and those that `supersedes` names.
pub fn capture(writer: &mut Writer, new: Record, supersedes: &[String], anchors: &[Anchor]) -> Result<Captured> {
    let twin = twin_of(writer, &new)?;
    let outcome = match twin.as_ref().map(|twin| twin.status) {
        None => Outcome::Saved,
        Some(Status::Current) => Outcome::AlreadySaved,
        Some(_) => Outcome::CurrentAgain,
    };
    let named = supersedes.iter().map(|id| replaceable(writer, id, &new)).collect::<Result<Vec<_>>>()?;
    let mut memory = match &twin {
        None => Record { key: writer.next_key(0)?, ..new },
        Some(twin) => {
            let relabelled = Record {
                kind: if new.kind == Kind::Note { twin.kind } else { new.kind },
                title: new.title.or(twin.title.clone()),
                topic: new.topic.or(twin.topic.clone()),
                workstream: new.workstream.or(twin.workstream.clone()),
                ..twin.clone()
            };
            let is_news = outcome == Outcome::CurrentAgain || relabelled != *twin;
            Record { updated_at: if is_news { twin.updated_at.next() } else { twin.updated_at }, ..relabelled }
        }
    };
    let replaced = make_current(writer, &mut memory, named)?;
    match &twin {
        None => writer.insert(&memory)?,
        Some(twin) => writer.update(twin, &memory)?,
    }
    anchor::add(writer, memory.key, anchors)?;
    Ok(Captured { memory, outcome, replaced })
}

/// The stored memory that says the same. One sentence under two topics or titles is two memories.
pub fn twin_of(writer: &Writer, new: &Record) -> Result<Option<Record>> {
    let agree = |a: &Option<String>, b: &Option<String>| {
        a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
    };
    let twins = Record::select(
        writer,
        "fingerprint = ? AND +project = ? ORDER BY status != 'current'",
        (new.fingerprint(), new.project),
    )?;
    Ok(twins.into_iter().find(|twin| agree(&twin.topic, &new.topic) && agree(&twin.title, &new.title)))
}

fn replaceable(writer: &Writer, id: &str, new: &Record) -> Result<Record> {
    let old = Record::named(writer, id)?;
    if !old.kind.is_memory() {
        refuse!("#{} is a session {}, and only memories can be superseded", old.id, old.kind);
    } else if old.project != new.project {
        refuse!("#{} belongs to another project or is global; save its replacement there, or retire it", old.id);
    }
    Ok(old)
}

/// Supersedes whatever stands in the place of `memory`, and returns those. The caller stores `memory`.
pub fn make_current(writer: &mut Writer, memory: &mut Record, mut rivals: Vec<Record>) -> Result<Vec<Record>> {
    // Whatever has replaced this memory, or one that it replaces, is a rival too.
    for id in rivals.iter().chain([&*memory]).filter_map(|old| old.superseded_by.clone()).collect::<Vec<_>>() {
        rivals.extend(Record::with_id(writer, &id)?);
    }
    rivals.extend(with_topic_of(writer, memory)?);
    rivals.retain(|old| old.key != memory.key && old.status != Status::Superseded);
    rivals.sort_by_key(|old| old.key);
    rivals.dedup_by_key(|old| old.key);
    (memory.status, memory.superseded_by) = (Status::Current, None);
    for old in &rivals {
        memory.pinned |= old.pinned;
        memory.topic = memory.topic.take().or(old.topic.clone());
        writer.update(
            old,
            &Record {
                status: Status::Superseded,
                superseded_by: Some(memory.id.clone()),
                pinned: false,
                ..old.clone()
            },
        )?;
        hand_over(writer, &old.id, &memory.id)?;
    }
    Ok(rivals)
}

/// Points all that `old` had replaced at its successor.
pub fn hand_over(writer: &Writer, old: &str, successor: &str) -> Result<()> {
    writer
        .run("UPDATE records SET superseded_by = ?1 WHERE superseded_by = ?2 AND id != ?1", (successor, old))
        .map(drop)
}

/// Of two memories with one topic, the later is current, whichever arrives first. The caller stores `memory`.
pub fn settle_topic(writer: &mut Writer, memory: &mut Record) -> Result<()> {
    if memory.status == Status::Current {
        let is_later = |other: &Record| other.key != memory.key && other.changed_at() > memory.changed_at();
        match with_topic_of(writer, memory)?.into_iter().find(is_later) {
            Some(later) => {
                memory.restated_at = Some(later.changed_at());
                (memory.status, memory.superseded_by, memory.pinned) = (Status::Superseded, Some(later.id), false)
            }
            None => drop(make_current(writer, memory, Vec::new())?),
        }
    }
    Ok(())
}

/// The current memories with the same topic.
fn with_topic_of(writer: &Writer, memory: &Record) -> Result<Vec<Record>> {
    let Some(topic) = &memory.topic else { return Ok(Vec::new()) };
    Record::select(writer, "project = ? AND topic = ? AND status = 'current'", (memory.project, topic))
}

/// Leaves the latest memory of each topic current, as is needed after two projects were joined.
pub fn settle_topics(writer: &mut Writer, project: Scope) -> Result<()> {
    let latest = "SELECT id, max(updated_at) FROM records WHERE project = ? AND topic IS NOT NULL AND status = 'current' GROUP BY topic HAVING count(*) > 1";
    for id in writer.column::<String>(latest, [project])? {
        super::govern::Action::Restore.apply(writer, &Record::named(writer, &id)?)?;
    }
    Ok(())
}
