//! Memories that deserve a second look.

use anyhow::Result;
use serde::Serialize;

use super::{Caller, Remem, Shown};
use crate::{
    hosts::activity,
    search,
    store::{
        Sql,
        index::{Doc, Reader},
        record::Record,
    },
    text::time::Time,
};

const UNUSED_AFTER_DAYS: i64 = 30;
const DUPLICATE: f32 = 0.75;
/// Each of the newest is compared with the whole store. Older pairs were new once.
const COMPARED: usize = 2000;
const LISTED: usize = 50;

#[derive(Debug, Default, Serialize)]
pub struct Review {
    pub stale: Vec<Shown>,
    /// Each with the older memory that it is like.
    pub duplicates: Vec<(Shown, Record)>,
    pub never_used: Vec<Shown>,
}

impl Remem {
    /// At most fifty of each sort.
    pub fn review(&self, caller: &Caller) -> Result<Review> {
        let (place, db) = (self.place(caller)?, &self.store);
        let Some(project) = &place.project else { return Ok(Review::default()) };
        let memories = |condition: &str| {
            Record::select(
                db,
                &format!("key < ? AND +project = ? AND status = 'current' AND {condition}"),
                (Doc::POSITIONS, project.key),
            )
        };
        db.read(|| {
            let mut review = Review {
                stale: self.show(&place, memories("key IN (SELECT record FROM anchors WHERE blob IS NOT NULL)")?)?,
                ..Review::default()
            };
            review.stale.retain(|shown| !shown.stale.is_empty());
            review.stale.truncate(LISTED);

            let index = Reader::new(db, &[project.key])?;
            for memory in memories(&format!("confirmed_at IS NULL ORDER BY key DESC LIMIT {COMPARED}"))? {
                let version = (memory.key, memory.updated_at.0);
                if self.unique.borrow().contains(&version) {
                    continue;
                }
                let older = search::closest_memory(db, &index, &memory)?.filter(|&(_, likeness)| likeness >= DUPLICATE);
                self.unique.borrow_mut().extend(older.is_none().then_some(version));
                review.duplicates.extend(
                    older
                        .map(|(older, _)| self.show(&place, vec![memory]).map(|mut shown| (shown.remove(0), older)))
                        .transpose()?,
                );
                if review.duplicates.len() == LISTED {
                    break;
                }
            }

            let (given, settled) = (activity::ever_given(self.home()), Time::now().0 - UNUSED_AFTER_DAYS * Time::DAY);
            let unused = memories(&format!(
                "used_at IS NULL AND confirmed_at IS NULL AND NOT pinned AND updated_at < {settled} LIMIT {}",
                LISTED + given.len()
            ))?;
            review.never_used = self
                .show(&place, unused.into_iter().filter(|memory| !given.contains(&memory.id)).take(LISTED).collect())?;
            Ok(review)
        })
    }

    /// The user vouches for a memory as it is: its files are anchored afresh, and review stops listing it.
    pub fn confirm(&self, caller: &Caller, id: &str) -> Result<Record> {
        let memory = self.edit(caller, &super::capture::Edit { id: id.to_owned(), ..Default::default() })?.memory;
        self.store.write(|writer| {
            writer.run("UPDATE records SET confirmed_at = ? WHERE key = ?", (Time::now(), memory.key))
        })?;
        Ok(memory)
    }

    /// Notes the first use of each memory, if the store is free. Later uses write nothing.
    pub(super) fn mark_used<'a>(&self, records: impl Iterator<Item = &'a Record>) -> Result<()> {
        let mut unmarked = Vec::new();
        for memory in records.filter(|record| record.kind.is_memory()) {
            unmarked.extend(
                self.store.value::<Doc>("SELECT key FROM records WHERE key = ? AND used_at IS NULL", [memory.key])?,
            );
        }
        if unmarked.is_empty() {
            return Ok(());
        }
        self.store.write_if_free(|writer| {
            unmarked.iter().try_for_each(|key| {
                writer.run("UPDATE records SET used_at = ? WHERE key = ?", (Time::now(), key)).map(drop)
            })
        })
    }
}
