//! Status, projects and imports.

use std::fmt::{self, Display, Formatter};

use indicatif::HumanBytes;

use crate::{
    ops::{
        doctor::Diagnosis,
        projects::{Counts, Listed},
        status::Status,
    },
    text::{count, indent},
    transfer::ImportReport,
};

impl Display for Counts {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}, {}", count(self.memories, "memory"), count(self.sessions, "session"))
    }
}

impl Display for Status {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "remem {}", self.version)?;
        writeln!(out, "store    {} ({})", self.store.display(), HumanBytes(self.store_bytes))?;
        writeln!(
            out,
            "holds    {} in {}; {}",
            count(self.records, "record"),
            count(self.projects, "project"),
            count(self.global_memories, "global memory")
        )?;
        writeln!(out, "project  {}: {}{}", self.project, self.counts, if self.excluded { " (excluded)" } else { "" })?;
        write!(out, "\n{}", self.diagnosis)
    }
}

impl Display for Listed {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let marks = [(self.current, " (here)"), (self.project.excluded, " (excluded)")];
        let marks: String = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
        writeln!(out, "{}{marks}: {}", self.project.name, self.counts)?;
        self.origin.iter().chain(&self.directories).try_for_each(|place| writeln!(out, "{}", indent(place)))?;
        self.related.iter().try_for_each(|other| {
            writeln!(
                out,
                "  shares its first commit with {other}; if they are one project, `remem project merge` joins them"
            )
        })
    }
}

impl Display for ImportReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(
            out,
            "{} {} and {}",
            if self.dry_run { "Would import" } else { "Imported" },
            count(self.memories, "memory"),
            count(self.messages, "message")
        )?;
        let rest = [
            (self.updated, "updated"),
            (self.already_stored, "already stored"),
            (self.forgotten, "forgotten earlier"),
            (self.skipped, "skipped"),
        ];
        rest.iter()
            .filter(|(number, _)| *number > 0)
            .try_for_each(|(number, what)| write!(out, "; {number} {what}"))?;
        writeln!(out, ".")?;
        self.projects.iter().take(50).try_for_each(|(theirs, ours)| writeln!(out, "  {theirs} -> {ours}"))
    }
}

impl Display for Diagnosis {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for finding in &self.findings {
            writeln!(out, "{:8} {}: {}", finding.verdict, finding.subject, finding.detail)?;
            finding.fix.iter().try_for_each(|fix| writeln!(out, "         fix: {fix}"))?;
        }
        Ok(())
    }
}
