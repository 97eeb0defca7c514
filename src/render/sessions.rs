//! Turns, timelines and workstreams.

use std::fmt::{self, Display, Formatter};

use super::brief;
use crate::{
    memory::workstream::Workstream,
    ops::{ingest::Backfilled, timeline::Events, workstream::Tracked},
    sessions::Turn,
    text::{count, one_line},
};

impl Display for Turn {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let said = |name: &str, message: &Option<crate::store::record::Record>, out: &mut Formatter| {
            message
                .iter()
                .try_for_each(|message| writeln!(out, "    {name} #{}: {}", message.id, one_line(&message.text, 300)))
        };
        writeln!(out, "  Turn, {}:", self.outcome)?;
        said("request", &self.request, out)?;
        said("understanding", &self.understanding, out)?;
        self.actions
            .iter()
            .rev()
            .take(10)
            .rev()
            .try_for_each(|action| writeln!(out, "    action: {}", one_line(&action.to_string(), 400)))?;
        said("result", &self.result, out)
    }
}

impl Display for Events {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.records.is_empty() {
            writeln!(out, "Nothing is stored for that time. `remem backfill` brings in past sessions.")?;
        }
        self.records.iter().try_for_each(|shown| {
            writeln!(out, "{}", brief(shown, if shown.record.kind.is_memory() { 200 } else { 500 }))
        })
    }
}

impl Display for Workstream {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "- {} ({}, {})", self.name, self.status, self.updated_at.date())?;
        self.next_step.iter().try_for_each(|step| write!(out, "; next: {step}"))?;
        self.blockers.iter().try_for_each(|blockers| write!(out, "; blocked by: {blockers}"))
    }
}

impl Display for Tracked {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.removed {
            Some(name) => writeln!(out, "Removed the workstream {name}. Its memories stay.")?,
            None if self.workstreams.is_empty() => {
                writeln!(out, "No workstreams. Start one with update, a name and a next step.")?
            }
            None => self.workstreams.iter().try_for_each(|workstream| writeln!(out, "{workstream}"))?,
        }
        self.memories.iter().try_for_each(|shown| writeln!(out, "{}", brief(shown, 200)))
    }
}

impl Display for Backfilled {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "Added {} from {}", count(self.messages, "new message"), count(self.transcripts, "transcript"))?;
        if self.excluded > 0 {
            write!(out, "; left {} of excluded projects unread", self.excluded)?;
        }
        writeln!(out, ".")?;
        self.problems.iter().take(20).try_for_each(|problem| writeln!(out, "{problem}"))
    }
}
